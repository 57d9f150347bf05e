#include "cli/toolchain/library.h"

#include <string.h>

#include "cli/base/message.h"
#include "cli/toolchain/dynamic.h"
#include "cli/toolchain/file.h"
#include "cli/toolchain/install.h"
#include "cli/toolchain/process.h"

/* A program may have names of its own that start as the library's do. */
static bool is_exported(const struct target *target, const char *name)
{
	struct image image;
	bool found = false;
	char *path;

	if (strncmp(name, "latent_", strlen("latent_")) != 0)
		return false;
	path = install_library(target, "liblatent.so");
	if (path && !image_open(&image, path, false)) {
		found = image_symbol(&image, SHT_DYNSYM, name);
		image_close(&image);
	}
	free(path);
	return found;
}

static bool imports_from_library(const struct target *target, const struct image *image,
                                 uint32_t table_type)
{
	const Elf64_Shdr *table = image_section_of_type(image, table_type);
	const Elf64_Shdr *strings = image_linked(image, table);
	size_t count;
	const Elf64_Sym *symbols = image_contents(image, table, sizeof *symbols, &count);

	for (size_t i = count ? table->sh_info : 0; i < count; i++)
		if (symbols[i].st_shndx == SHN_UNDEF &&
		    ELF64_ST_BIND(symbols[i].st_info) == STB_GLOBAL &&
		    is_exported(target, image_string(image, strings, symbols[i].st_name)))
			return true;
	return false;
}

static bool object_uses_library(const struct target *target, const char *path)
{
	struct image image;
	bool uses;

	if (!open_regular_image(&image, path))
		return false;
	uses = image.header->e_type == ET_REL && imports_from_library(target, &image, SHT_SYMTAB);
	image_close(&image);
	return uses;
}

static bool source_includes_library(const char *path)
{
	char *text = read_regular_file(path);
	bool includes = text && strstr(text, "include <latent/");

	free(text);
	return includes;
}

bool library_seems_used(const struct compiler *compiler)
{
	array_for_each(word, &compiler->request.words)
		if (!strcmp(*word, "-llatent") || strstr(*word, "/liblatent.so"))
			return true;
	array_for_each(file, &compiler->request.files)
		if (file->kind == INPUT_OTHER ? object_uses_library(compiler->target, file->path)
		                              : source_includes_library(file->path))
			return true;
	return false;
}

bool library_is_used(const struct compiler *compiler)
{
	struct image image;
	bool uses;

	if (!open_regular_image(&image, compiler->request.output))
		return false;
	uses = dynamic_needs(&image, "liblatent.so") ||
	       imports_from_library(compiler->target, &image, SHT_DYNSYM);
	image_close(&image);
	return uses;
}

const char *library_add(const struct compiler *compiler, bool forced, string_array *flags)
{
	const struct request *request = &compiler->request;
	const char *file = request->is_static ? "liblatent.a" : "liblatent.so";
	char *library = install_library(compiler->target, file);
	char *folder;

	if (!library && forced)
		die("--link-runtime and --promote need %s for %s, which is not beside the latent command\n"
		    "Build and install the library for that CPU.",
		    file, compiler->target->name);
	if (!library || (request->no_libc && request->is_static && !forced)) {
		free(library);
		return NULL;
	}
	if (request->is_static) {
		if (forced)
			push(flags, "-Wl,-u,latent_module_init,-u,latent_large_space");
		push(flags, "-Xlinker", library, "-pthread");
		return NULL;
	}
	folder = xstrndup(library, (size_t)(strrchr(library, '/') - library));
	push(flags, forced ? "-Wl,--push-state,--no-as-needed,-Bdynamic"
	                   : "-Wl,--push-state,--as-needed,-Bdynamic");
	push(flags, "-Xlinker", library, "-Wl,--pop-state");
	if (!strncmp(folder, "/usr/lib", strlen("/usr/lib"))) {
		free(folder);
		return NULL;
	}
	push(flags, "-Xlinker", "-rpath", "-Xlinker", folder);
	return folder;
}
