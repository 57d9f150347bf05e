#include "module/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/string.h"
#include "base/sys.h"

static const void *file_range(const struct module_file *file, uint64_t offset, uint64_t size)
{
	return offset <= file->size && size <= file->size - offset ? file->data + offset : NULL;
}

static int map_path(const char *path, struct module_file *file)
{
	long fd = sys(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		return (int)fd;

	long size = sys(lseek, fd, 0, SEEK_END);
	long data = size < 0 ? size : sys(mmap, NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	sys(close, fd);
	if (sys_failed(data))
		return size ? (int)data : -ESTALE;
	*file = (struct module_file){ .data = (const uint8_t *)data, .size = (size_t)size };
	return 0;
}

static bool file_holds(const struct module_file *file, uint64_t offset, const void *bytes,
                       size_t size)
{
	const void *there = file_range(file, offset, size);

	return there && bytes_equal(there, bytes, size);
}

/* The notes hold the build id. Without one, the program headers are all there is to go by. */
static bool is_loaded_file(const struct module *module, const struct module_file *file)
{
	const ElfW(Ehdr) *header = file_range(file, 0, sizeof(*header));

	if (!header || !bytes_equal(header->e_ident, ELFMAG, SELFMAG) ||
	    !file_holds(file, header->e_phoff, module->phdrs,
	                module->phdr_count * sizeof(*module->phdrs)))
		return false;
	for (size_t i = 0; i < module->phdr_count; i++) {
		const ElfW(Phdr) *phdr = &module->phdrs[i];
		uintptr_t notes = module->bias + phdr->p_vaddr;

		if (phdr->p_type == PT_NOTE && module_segment(module, notes) &&
		    !file_holds(file, phdr->p_offset, (const void *)notes, phdr->p_filesz))
			return false;
	}
	return true;
}

static void find_sections(struct module_file *file)
{
	const ElfW(Ehdr) *header = (const void *)file->data;
	const ElfW(Shdr) *first = file_range(file, header->e_shoff, sizeof(*first));

	if (!header->e_shoff || !first || header->e_shentsize != sizeof(*first))
		return;

	/* Numbers too large for the header are in the first section. */
	size_t count = header->e_shnum ? header->e_shnum : first->sh_size;
	size_t names = header->e_shstrndx == SHN_XINDEX ? first->sh_link : header->e_shstrndx;

	if (count > (file->size - header->e_shoff) / sizeof(*first))
		return;
	file->sections = first;
	file->section_count = count;
	file->names = names < count ? &first[names] : NULL;
}

static int open_path(const struct module *module, const char *path, struct module_file *file)
{
	int err = map_path(path, file);

	if (err)
		return err;
	if (!is_loaded_file(module, file)) {
		module_file_close(file);
		return -ESTALE;
	}
	find_sections(file);
	return 0;
}

int module_file_open(const struct module *module, struct module_file *file)
{
	*file = (struct module_file){ 0 };
	/* This link works even after the file was deleted or replaced. */
	if (module->executable && !open_path(module, "/proc/self/exe", file))
		return 0;
	return open_path(module, module->path, file);
}

void module_file_close(struct module_file *file)
{
	if (file->data)
		sys(munmap, file->data, file->size);
	*file = (struct module_file){ 0 };
}

const void *module_file_contents(const struct module_file *file, const ElfW(Shdr) * section)
{
	if (section->sh_type == SHT_NOBITS)
		return NULL;
	return file_range(file, section->sh_offset, section->sh_size);
}

const ElfW(Shdr) * module_file_section(const struct module_file *file, const char *name,
                                       const ElfW(Shdr) * after)
{
	const char *names = file->names ? module_file_contents(file, file->names) : NULL;
	size_t size = string_length(name) + 1;

	if (!names)
		return NULL;
	for (size_t i = after ? (size_t)(after - file->sections) + 1 : 0; i < file->section_count;
	     i++) {
		const ElfW(Shdr) *section = &file->sections[i];

		if (section->sh_name + size <= file->names->sh_size &&
		    bytes_equal(names + section->sh_name, name, size))
			return section;
	}
	return NULL;
}
