/* Hands a binary to libdwfl, which finds its symbols and DWARF wherever they are kept. */
#include "cli/symbols/internal.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/message.h"
#include "cli/symbols/dwarf.h"
#include "cli/symbols/truncation.h"

#define LONGEST_ID 64

void binary_watch_file(struct binary *binary, int fd)
{
	struct mapped_file file = { .fd = fd };

	if (!fstat(fd, &file.status))
		array_push(&binary->mapped, file);
}

static bool was_overwritten(const struct binary *binary)
{
	struct stat now;

	array_for_each(file, &binary->mapped)
		if (!fstat(file->fd, &now) && now.st_ino == file->status.st_ino &&
		    (now.st_size != file->status.st_size ||
		     memcmp(&now.st_mtim, &file->status.st_mtim, sizeof now.st_mtim) != 0))
			return true;
	return false;
}

static int give_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                     char **path, Elf **elf)
{
	const struct binary *binary = *data;

	(void)module, (void)base;
	*path = realpath(name, NULL) ?: xstrdup(name);
	*elf = elf_begin(-1, ELF_C_READ, binary->image.elf);
	return -1;
}

static const char *debug_root(void)
{
	const char *root = getenv("LATENT_DEBUG_DIR");

	return root && *root ? root : "/usr/lib/debug";
}

static bool has_dwarf(Dwfl_Module *module)
{
	Dwarf_Addr bias;

	dwfl_module_info(module, NULL, NULL, NULL, &bias, NULL, NULL, NULL);
	return bias != (Dwarf_Addr)-1;
}

/* libdwfl cannot read a build id that its linker has not padded to four bytes. */
static int open_by_unpadded_id(const struct binary *binary, char **found)
{
	const uint8_t *id;
	size_t size = binary_build_id(binary, &id);
	char digits[2 * LONGEST_ID + 1];

	if (size % 4 == 0 || size > LONGEST_ID)
		return -1;
	for (size_t i = 0; i < size; i++)
		snprintf(digits + 2 * i, 3, "%02x", id[i]);
	free(*found);
	*found = xasprintf("%s/.build-id/%.2s/%s.debug", debug_root(), digits, digits + 2);
	return open(*found, O_RDONLY | O_CLOEXEC);
}

static bool exists(char *path)
{
	bool found = !access(path, F_OK);

	free(path);
	return found;
}

/* Whether the standard search could find @link. If not, it would load libdebuginfod and curl. */
static bool may_find_link(const char *path, const char *link)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	const char *name = basename(path);

	if ((servers && *servers) || exists(xasprintf("%.*s%s", (int)(name - path), path, link)) ||
	    exists(xasprintf("%.*s.debug/%s", (int)(name - path), path, link)))
		return true;
	for (const char *at = path; (at = strchr(at, '/')); at++)
		if (exists(xasprintf("%s%.*s%s", debug_root(), (int)(name - at), at, link)))
			return true;
	return false;
}

/*
 * The standard search also guesses names, which only a build id can confirm, and asks the servers
 * in DEBUGINFOD_URLS. Neither is of use for a file that was just built without -g.
 */
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                           const char *path, const char *link, GElf_Word crc, char **found)
{
	struct binary *binary = *data;
	const uint8_t *id;
	/* The link to dwz's file comes without a checksum. */
	bool was_split = link ? !crc || !path || may_find_link(path, link)
	                      : binary_build_id(binary, &id) &&
	                                 !image_section_of_type(&binary->image, SHT_SYMTAB);
	int fd = (was_split ? dwfl_standard_find_debuginfo : dwfl_build_id_find_debuginfo)(
		module, data, name, base, path, link, crc, found);

	/* Once it has DWARF, what it seeks is dwz's shared file. */
	if (fd < 0 && !has_dwarf(module))
		fd = open_by_unpadded_id(binary, found);
	if (fd >= 0 && !may_stay_open(fd)) {
		close(fd);
		return -1;
	}
	binary_watch_file(binary, fd);
	survive_truncation();
	return fd;
}

Dwfl_Module *binary_module(struct binary *binary)
{
	static char *folders;
	static const Dwfl_Callbacks callbacks = { .find_elf = give_file,
		                                  .find_debuginfo = find_debug_file,
		                                  .debuginfo_path = &folders };
	const char *root = debug_root();
	unsigned type = binary->image.header->e_type;
	void **data;

	if (binary->dwfl || (type != ET_EXEC && type != ET_DYN))
		return binary->module;
	if (!folders)
		folders = xasprintf(":.debug:%s", realpath(root, (char[PATH_MAX]){ 0 }) ?: root);
	binary->dwfl = dwfl_begin(&callbacks);
	binary->module = dwfl_report_module(binary->dwfl, binary->path, 0, 1);
	if (!binary->module)
		die("out of memory");
	dwfl_module_info(binary->module, &data, NULL, NULL, NULL, NULL, NULL, NULL);
	*data = binary;
	return binary->module;
}

/* Where libdwfl finds no file with the right build id, libdw takes any that has the right name. */
static bool lacks_shared_file(Dwarf *dwarf)
{
	const void *wanted, *found;
	const char *name;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &wanted);

	return size > 0 &&
	       (dwelf_elf_gnu_build_id(dwarf_getelf(dwarf_getalt(dwarf)), &found) != size ||
	        memcmp(wanted, found, (size_t)size) != 0);
}

/* libdw passes over the sections that it cannot unpack. */
static bool has_packed_section(struct binary *binary)
{
	Elf *elf = dwarf_getelf(binary->dwarf);
	GElf_Chdr header;

	if (!elf)
		dwfl_module_getsym_info(binary->module, 0, &(GElf_Sym){ 0 }, &(GElf_Addr){ 0 },
		                        NULL, &elf, NULL);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getchdr(section, &header) && header.ch_type != ELFCOMPRESS_ZLIB &&
		    elf_compress(section, 0, 0) < 0)
			return true;
	return false;
}

/* Returns why the DWARF that the binary has cannot be used, or NULL. */
static const char *open_dwarf(struct binary *binary)
{
	Dwarf_Addr bias;

	if (was_overwritten(binary))
		return "the file has been overwritten";
	if (binary->sought_dwarf)
		return NULL;
	binary->sought_dwarf = true;
	binary->dwarf = dwfl_module_getdwarf(binary_module(binary), &bias);
	if (has_packed_section(binary))
		return "it is compressed by zstd, which needs elfutils 0.189";
	if (binary->dwarf && lacks_shared_file(binary->dwarf))
		return "the file that dwz made for it is missing, or is of another build";
	return NULL;
}

Dwarf *binary_dwarf(struct binary *binary)
{
	const char *fault = binary->dwarf || !binary->sought_dwarf ? open_dwarf(binary) : NULL;

	if (fault) {
		print_warning("cannot read source lines and types from %s: %s", binary->path,
		              fault);
		binary->sought_dwarf = true;
		binary->dwarf = NULL;
	}
	return binary->dwarf;
}
