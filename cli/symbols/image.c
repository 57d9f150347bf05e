#include "cli/symbols/image.h"

#include <errno.h>
#include <fcntl.h>
#include <latent/note.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/symbols/contents.h"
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
static void find_sections(struct image *image)
{
	const Elf64_Ehdr *header = image->header;
	const Elf64_Shdr *first = image_array(image, header->e_shoff, 1, sizeof *first);
	uint64_t count, names;

	if (!header->e_shoff || !first || header->e_shentsize != sizeof *first)
		return;
	count = header->e_shnum ? header->e_shnum : first->sh_size;
	names = header->e_shstrndx == SHN_XINDEX ? first->sh_link : header->e_shstrndx;
	image->sections = image_array(image, header->e_shoff, count, sizeof *first);
	if (!image->sections)
		return;
	image->section_count = count;
	if (names < count)
		image->section_names = &image->sections[names];
}

static int read_headers(struct image *image)
{
	Elf64_Ehdr *header = (Elf64_Ehdr *)image->data;

	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return -ENOEXEC;
	if (image->size < sizeof *header)
		return -ELIBBAD;
	if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
		return -ENOTSUP;
	image->header = header;
	image->segment_count = header->e_phnum;
	image->segments = image_array(image, header->e_phoff, header->e_phnum, sizeof(Elf64_Phdr));
	if (header->e_phnum && (!image->segments || header->e_phnum > SEGMENTS_MAX ||
	                        header->e_phentsize != sizeof(Elf64_Phdr)))
		return -ELIBBAD;
	find_sections(image);
	return 0;
}

int image_map(struct image *image, int fd, bool shared)
{
	struct stat status;
	void *data;
	int error;

	*image = (struct image){ 0 };
	if (fstat(fd, &status))
		return -errno;
	if (S_ISDIR(status.st_mode))
		return -EISDIR;
	if (!S_ISREG(status.st_mode) || status.st_size < SELFMAG)
		return -ENOEXEC;
	data = contents_map(fd, (size_t)status.st_size, shared);
	if (!data)
		return -errno;
	image->data = data;
	image->size = (size_t)status.st_size;
	error = read_headers(image);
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

void image_close(struct image *image)
{
	if (image->data)
		contents_unmap(image->data, image->size);
	*image = (struct image){ 0 };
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

bool image_has_symbol(const struct image *image, uint32_t type, const char *name)
{
	const Elf64_Shdr *section = image_section_of_type(image, type);
	size_t count;
	const Elf64_Sym *symbols = image_contents(image, section, sizeof *symbols, &count);
	const Elf64_Shdr *strings = image_linked(image, section);

	for (size_t i = 0; i < count; i++)
		if (!strcmp(image_string(image, strings, symbols[i].st_name), name))
			return true;
	return false;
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

struct note {
	const char *owner;
	uint32_t type;
	/* Results. */
	const uint8_t *data;
	size_t size;
	uint64_t address;
};

static bool search_notes(const struct image *image, const Elf64_Phdr *segment, struct note *note)
{
	const uint8_t *data = image_array(image, segment->p_offset, segment->p_filesz, 1);
	uint64_t alignment = segment->p_align == 8 ? 8 : 4;
	size_t owner_size = strlen(note->owner) + 1;
	Elf64_Nhdr header;

	for (uint64_t at = 0; data && at + sizeof header <= segment->p_filesz;) {
		uint64_t body;

		memcpy(&header, data + at, sizeof header);
		body = align_up(at + sizeof header + header.n_namesz, alignment);
		if (body + header.n_descsz > segment->p_filesz)
			break;
		if (header.n_type == note->type && header.n_namesz == owner_size &&
		    !memcmp(data + at + sizeof header, note->owner, owner_size)) {
			note->data = data + body;
			note->size = header.n_descsz;
			note->address = segment->p_vaddr + body;
			return true;
		}
		at = align_up(body + header.n_descsz, alignment);
	}
	return false;
}

static bool find_note(const struct image *image, struct note *note)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		Elf64_Phdr segment = image->segments[i];

		if (segment.p_type != PT_NOTE)
			continue;
		if (search_notes(image, &segment, note))
			return true;
		/* mold puts notes of both alignments into one segment. */
		segment.p_align = 4;
		if (search_notes(image, &segment, note))
			return true;
	}
	return false;
}

size_t image_build_id(const struct image *image, const uint8_t **id)
{
	struct note note = { .owner = "GNU", .type = NT_GNU_BUILD_ID };

	find_note(image, &note);
	*id = note.data;
	return note.size;
}

bool image_noted_table(const struct image *image, uint32_t type, struct noted_table *table)
{
	struct note note = { .owner = LATENT_NOTE_OWNER, .type = type };
	struct latent_note body;

	if (!find_note(image, &note) || note.size < sizeof body)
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
