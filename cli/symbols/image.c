#include "cli/symbols/image.h"

#include <errno.h>
#include <fcntl.h>
#include <latent/note.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/symbols/truncation.h"
#include "heap/memory.h"

/* Segments are searched one by one. Linkers make about a dozen. */
#define SEGMENTS_MAX 1024

void *image_array(const struct image *image, uint64_t offset, uint64_t count, size_t size)
{
	size_t alignment = min(size & -size, sizeof(uint64_t));

	if (offset > image->size || count > (image->size - offset) / size || offset % alignment)
		return NULL;
	return image->data + offset;
}

/* A file runs without section headers, so bad ones count as none. */
static int read_headers(struct image *image)
{
	size_t count = 0, names;

	if (elf_kind(image->elf) != ELF_K_ELF)
		return image->size >= SELFMAG && !memcmp(image->data, ELFMAG, SELFMAG) ? -ELIBBAD
		                                                                       : -ENOEXEC;
	if (image->data[EI_CLASS] != ELFCLASS64 || image->data[EI_DATA] != ELFDATA2LSB)
		return -ENOTSUP;
	image->header = elf64_getehdr(image->elf);
	image->segment_count = image->header->e_phnum;
	image->segments = image_array(image, image->header->e_phoff, image->segment_count,
	                              sizeof(Elf64_Phdr));
	if (image->segment_count && (!image->segments || image->segment_count > SEGMENTS_MAX))
		return -ELIBBAD;
	elf_getshdrnum(image->elf, &count);
	image->sections = image_array(image, image->header->e_shoff, count, sizeof(Elf64_Shdr));
	image->section_count = image->sections ? count : 0;
	if (!elf_getshdrstrndx(image->elf, &names) && names < image->section_count)
		image->section_names = &image->sections[names];
	return 0;
}

int image_map(struct image *image, int fd, bool shared)
{
	struct stat status;
	Elf_Cmd mode;
	int error;

	*image = (struct image){ 0 };
	if (fstat(fd, &status))
		return -errno;
	if (!S_ISREG(status.st_mode) || status.st_size < SELFMAG)
		return S_ISDIR(status.st_mode) ? -EISDIR : -ENOEXEC;
	mode = shared                                     ? ELF_C_RDWR_MMAP
	       : (size_t)status.st_size <= IMAGE_COPY_MAX ? ELF_C_READ
	                                                  : ELF_C_READ_MMAP_PRIVATE;
	if (mode == ELF_C_READ_MMAP_PRIVATE)
		survive_truncation();
	elf_version(EV_CURRENT);
	image->elf = elf_begin(fd, mode, NULL);
	image->data = (uint8_t *)elf_rawfile(image->elf, &image->size);
	error = image->data ? read_headers(image) : -ELIBBAD;
	if (error)
		image_close(image);
	return error;
}

int image_open(struct image *image, const char *path, bool shared)
{
	/* Without O_NONBLOCK, a FIFO would wait for a writer. */
	int fd = open(path, (shared ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	int error;

	*image = (struct image){ 0 };
	if (fd < 0)
		return -errno;
	error = image_map(image, fd, shared);
	close(fd);
	return error;
}

bool file_has_section(int fd, const char *name)
{
	Elf_Scn *section = NULL;
	bool found = false;
	size_t names = 0;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	elf_getshdrstrndx(elf, &names);
	while (!found && (section = elf_nextscn(elf, section))) {
		const Elf64_Shdr *header = elf64_getshdr(section);

		found = header && header->sh_size &&
		        !strcmp(elf_strptr(elf, names, header->sh_name) ?: "", name);
	}
	elf_end(elf);
	return found;
}

void image_close(struct image *image)
{
	elf_end(image->elf);
	*image = (struct image){ 0 };
}

/* Even a private mapping follows its file, so the pages are replaced by a copy. */
static bool keep_pages(const void *start, size_t size)
{
	uintptr_t page = (uintptr_t)getpagesize(), first = align_down((uintptr_t)start, page);
	void *copy;

	size = align_up((uintptr_t)start + size, page) - first;
	copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
	            -1, 0);
	return copy != MAP_FAILED && mremap(memcpy(copy, (void *)first, size), size, size,
	                                    MREMAP_MAYMOVE | MREMAP_FIXED, first) != MAP_FAILED;
}

bool image_keep_symbols(const struct image *image)
{
	bool kept = image_section_of_type(image, SHT_SYMTAB) && image->segment_count &&
	            keep_pages(image->data, sizeof(*image->header)) &&
	            keep_pages(image->segments, image->segment_count * sizeof(*image->segments)) &&
	            keep_pages(image->sections, image->section_count * sizeof(*image->sections));

	for (size_t i = 0; kept && i < image->section_count; i++) {
		const Elf64_Shdr *section = &image->sections[i];
		size_t size;
		const void *contents = image_contents(image, section, 1, &size);

		if (size && (section->sh_type == SHT_SYMTAB || section->sh_type == SHT_STRTAB ||
		             section->sh_type == SHT_SYMTAB_SHNDX || section->sh_type == SHT_NOTE))
			kept = keep_pages(contents, size);
	}
	return kept;
}

uint8_t *image_rest(const struct image *image, uint64_t address, size_t *size)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];
		uint64_t into = address - segment->p_vaddr;
		uint8_t *data;

		if (segment->p_type != PT_LOAD || into >= segment->p_filesz)
			continue;
		data = image_array(image, segment->p_offset, segment->p_filesz, 1);
		if (!data)
			break;
		*size = segment->p_filesz - into;
		return data + into;
	}
	*size = 0;
	return NULL;
}

void *image_at(const struct image *image, uint64_t address, uint64_t count, size_t size)
{
	size_t rest;
	const uint8_t *data = image_rest(image, address, &rest);

	if (!data || count > rest / size)
		return NULL;
	return image_array(image, (uint64_t)(data - image->data), count, size);
}

Elf64_Phdr *image_segment(const struct image *image, uint32_t type)
{
	for (size_t i = 0; i < image->segment_count; i++)
		if (image->segments[i].p_type == type)
			return &image->segments[i];
	return NULL;
}

Elf64_Shdr *image_section(const struct image *image, const char *name)
{
	for (size_t i = 0; i < image->section_count; i++)
		if (!strcmp(image_string(image, image->section_names, image->sections[i].sh_name),
		            name))
			return &image->sections[i];
	return NULL;
}

Elf64_Shdr *image_section_of_type(const struct image *image, uint32_t type)
{
	for (size_t i = 0; i < image->section_count; i++)
		if (image->sections[i].sh_type == type)
			return &image->sections[i];
	return NULL;
}

void *image_contents(const struct image *image, const Elf64_Shdr *section, size_t size,
                     size_t *count)
{
	void *items = NULL;

	if (section && section->sh_type != SHT_NOBITS)
		items = image_array(image, section->sh_offset, section->sh_size / size, size);
	*count = items ? section->sh_size / size : 0;
	return items;
}

const Elf64_Shdr *image_linked(const struct image *image, const Elf64_Shdr *section)
{
	if (!section || section->sh_link >= image->section_count)
		return NULL;
	return &image->sections[section->sh_link];
}

const char *image_string(const struct image *image, const Elf64_Shdr *strings, uint64_t offset)
{
	size_t size;
	const char *text = image_contents(image, strings, 1, &size);

	return offset < size && !text[size - 1] ? text + offset : "";
}

const Elf64_Sym *image_symbol(const struct image *image, uint32_t type, const char *name)
{
	const Elf64_Shdr *section = image_section_of_type(image, type);
	size_t count;
	const Elf64_Sym *symbols = image_contents(image, section, sizeof *symbols, &count);
	const Elf64_Shdr *strings = image_linked(image, section);

	for (size_t i = 0; i < count; i++)
		if (!strcmp(image_string(image, strings, symbols[i].st_name), name))
			return &symbols[i];
	return NULL;
}

struct plts image_plts(const struct image *image)
{
	struct plts plts = { 0 };
	static const char *const names[ARRAY_SIZE(plts.sections)] = { ".plt", ".plt.sec",
		                                                      ".plt.got" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const Elf64_Shdr *section = image_section(image, names[i]);

		if (section)
			plts.sections[plts.count++] = section;
	}
	return plts;
}

bool plts_hold(const struct plts *plts, uint64_t address)
{
	for (size_t i = 0; i < plts->count; i++)
		if (address - plts->sections[i]->sh_addr < plts->sections[i]->sh_size)
			return true;
	return false;
}

Elf64_Dyn *image_dynamic(const struct image *image, size_t *count)
{
	const Elf64_Phdr *segment = image_segment(image, PT_DYNAMIC);
	size_t limit = segment ? segment->p_filesz / sizeof(Elf64_Dyn) : 0;
	Elf64_Dyn *entries =
		segment ? image_array(image, segment->p_offset, limit, sizeof *entries) : NULL;

	*count = 0;
	while (entries && *count < limit && entries[*count].d_tag != DT_NULL)
		++*count;
	return entries;
}

Elf64_Dyn *image_dynamic_entry(const struct image *image, int64_t tag)
{
	size_t count;
	Elf64_Dyn *entries = image_dynamic(image, &count);

	for (size_t i = 0; i < count; i++)
		if (entries[i].d_tag == tag)
			return &entries[i];
	return NULL;
}

char *image_dynamic_string(const struct image *image, const Elf64_Dyn *entry)
{
	const Elf64_Dyn *strings = image_dynamic_entry(image, DT_STRTAB);
	uint8_t *text;
	size_t size;

	if (!entry || !strings)
		return NULL;
	text = image_rest(image, strings->d_un.d_ptr + entry->d_un.d_val, &size);
	return text && memchr(text, 0, size) ? (char *)text : NULL;
}

Elf64_Rela *image_relocations(const struct image *image, int64_t table_tag, int64_t size_tag,
                              size_t *count)
{
	const Elf64_Dyn *table = image_dynamic_entry(image, table_tag);
	const Elf64_Dyn *size = image_dynamic_entry(image, size_tag);
	Elf64_Rela *items = NULL;

	if (table && size)
		items = image_at(image, table->d_un.d_ptr, size->d_un.d_val / sizeof *items,
		                 sizeof *items);
	*count = items ? size->d_un.d_val / sizeof *items : 0;
	return items;
}

/* A segment's own alignment is no guide: mold puts notes of four and of eight bytes in one. */
#define NOTE_ALIGN UINT64_C(4)

struct note {
	const uint8_t *data;
	size_t size;
	uint64_t address;
};

/* Not by libelf, which passes over a last note that is not padded. GNU ld and lld write such. */
static struct note find_in_segment(const struct image *image, const Elf64_Phdr *segment,
                                   const char *owner, uint32_t type)
{
	const uint8_t *bytes = image_array(image, segment->p_offset, segment->p_filesz, 1);
	Elf64_Nhdr note;

	for (uint64_t at = 0, body; bytes && at + sizeof(note) <= segment->p_filesz;) {
		memcpy(&note, bytes + at, sizeof(note));
		body = align_up(at + sizeof(note) + note.n_namesz, NOTE_ALIGN);
		if (body + note.n_descsz > segment->p_filesz)
			break;
		if (note.n_type == type && note.n_namesz == strlen(owner) + 1 &&
		    !memcmp(bytes + at + sizeof(note), owner, note.n_namesz))
			return (struct note){ bytes + body, note.n_descsz,
				              segment->p_vaddr + body };
		at = note.n_namesz ? align_up(body + note.n_descsz, NOTE_ALIGN) : at + NOTE_ALIGN;
	}
	return (struct note){ 0 };
}

/* By segments, as the runtime sees them. */
static struct note find_note(const struct image *image, const char *owner, uint32_t type)
{
	struct note note = { 0 };

	for (size_t i = 0; i < image->segment_count && !note.data; i++)
		if (image->segments[i].p_type == PT_NOTE)
			note = find_in_segment(image, &image->segments[i], owner, type);
	return note;
}

size_t image_build_id(const struct image *image, const uint8_t **id)
{
	struct note note = find_note(image, "GNU", NT_GNU_BUILD_ID);

	*id = note.data;
	return note.size;
}

bool image_noted_table(const struct image *image, uint32_t type, struct noted_table *table)
{
	struct note note = find_note(image, LATENT_NOTE_OWNER, type);
	struct latent_note body;

	if (note.size < sizeof body)
		return false;
	memcpy(&body, note.data, sizeof body);
	*table = (struct noted_table){
		.version = body.version,
		.start = note.address + offsetof(struct latent_note, start) + (uint64_t)body.start,
		.stop = note.address + offsetof(struct latent_note, stop) + (uint64_t)body.stop,
		.note = note.address,
	};
	return true;
}

uint64_t *image_read_offsets(const struct image *image, const struct noted_table *table,
                             size_t *count)
{
	size_t wanted = (table->stop - table->start) / sizeof(int32_t);
	const int32_t *offsets = image_at(image, table->start, wanted, sizeof *offsets);
	uint64_t *addresses;

	*count = offsets ? wanted : 0;
	addresses = xcalloc(*count + 1, sizeof *addresses);
	for (size_t i = 0; i < *count; i++)
		if (offsets[i])
			addresses[i] = table->start + i * sizeof *offsets + (uint64_t)offsets[i];
	return addresses;
}

uint64_t *image_read_pointers(const struct image *image, const Elf64_Shdr *section, size_t *count)
{
	size_t size, relocation_count;
	const void *data = image_contents(image, section, 1, &size);
	const Elf64_Rela *relocations =
		image_relocations(image, DT_RELA, DT_RELASZ, &relocation_count);
	uint64_t *addresses;

	*count = size / sizeof *addresses;
	addresses = xcalloc(*count + 1, sizeof *addresses);
	if (!data)
		return addresses;
	memcpy(addresses, data, *count * sizeof *addresses);
	/* Some linkers leave zero in the file, and the value in the relocation alone. */
	for (size_t i = 0; i < relocation_count; i++) {
		uint64_t index = (relocations[i].r_offset - section->sh_addr) / sizeof *addresses;

		if (index < *count && relocations[i].r_info && !ELF64_R_SYM(relocations[i].r_info))
			addresses[index] = (uint64_t)relocations[i].r_addend;
	}
	return addresses;
}
