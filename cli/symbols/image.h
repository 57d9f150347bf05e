/*
 * A 64-bit little-endian ELF file, opened by libelf and seen by its addresses. Nothing in it is
 * trusted: whatever these functions return lies inside the file and is aligned, and what does not
 * is reported as absent.
 */
#ifndef CLI_SYMBOLS_IMAGE_H
#define CLI_SYMBOLS_IMAGE_H

#include <gelf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PLAIN_SITES_SECTION "__patchable_function_entries"
/* A file up to this size is copied. That would delay the start of a recording for a larger one. */
#define IMAGE_COPY_MAX (4UL << 20)

struct image {
	Elf *elf;
	uint8_t *data;
	size_t size;
	Elf64_Ehdr *header;
	Elf64_Phdr *segments;
	size_t segment_count;
	Elf64_Shdr *sections;
	size_t section_count;
	const Elf64_Shdr *section_names;
};

/* A table that one of latent's notes names. */
struct noted_table {
	uint32_t version;
	uint64_t start, stop;
	uint64_t note; /* the address of its struct latent_note */
};

/*
 * Changes reach the file only if @shared. Fails with ENOEXEC if it is no ELF file, with ELIBBAD if
 * it is damaged, and with ENOTSUP if it is of another class or byte order.
 */
int image_map(struct image *image, int fd, bool shared);
int image_open(struct image *image, const char *path, bool shared);
void image_close(struct image *image);
/* Whether it has such a section, and that is not empty. Only the headers are read. */
bool file_has_section(int fd, const char *name);
/* Makes the symbol table of a mapped file outlast a change to it. False if it has none. */
bool image_keep_symbols(const struct image *image);

/* @count items of @size bytes each at a file offset, or NULL. */
void *image_array(const struct image *image, uint64_t offset, uint64_t count, size_t size);
/* What a loadable segment holds at @address, with the number of bytes from there to its end. */
uint8_t *image_rest(const struct image *image, uint64_t address, size_t *size);
/* @count items of @size bytes each at @address, or NULL. */
void *image_at(const struct image *image, uint64_t address, uint64_t count, size_t size);

Elf64_Phdr *image_segment(const struct image *image, uint32_t type);
Elf64_Shdr *image_section(const struct image *image, const char *name);
Elf64_Shdr *image_section_of_type(const struct image *image, uint32_t type);
/* The contents of @section, which may be NULL, as items of @size bytes. */
void *image_contents(const struct image *image, const Elf64_Shdr *section, size_t size,
                     size_t *count);
/* The section that @section names in sh_link, or NULL. */
const Elf64_Shdr *image_linked(const struct image *image, const Elf64_Shdr *section);
/* A string of the table @strings, which may be NULL; "" if there is none at @offset. */
const char *image_string(const struct image *image, const Elf64_Shdr *strings, uint64_t offset);
/* What the symbol table of this section @type has for @name, defined or not; or NULL. */
const Elf64_Sym *image_symbol(const struct image *image, uint32_t type, const char *name);

/* The sections that linkers put the PLT in. */
struct plts {
	const Elf64_Shdr *sections[3];
	size_t count;
};

struct plts image_plts(const struct image *image);
bool plts_hold(const struct plts *plts, uint64_t address);

/* The dynamic entries before DT_NULL. */
Elf64_Dyn *image_dynamic(const struct image *image, size_t *count);
Elf64_Dyn *image_dynamic_entry(const struct image *image, int64_t tag);
/* The string that @entry, which may be NULL, names; NULL if there is none. */
char *image_dynamic_string(const struct image *image, const Elf64_Dyn *entry);
/* The relocations that the entries @table_tag and @size_tag describe. */
Elf64_Rela *image_relocations(const struct image *image, int64_t table_tag, int64_t size_tag,
                              size_t *count);

size_t image_build_id(const struct image *image, const uint8_t **id);
bool image_noted_table(const struct image *image, uint32_t type, struct noted_table *table);
/* The addresses in a table of 32-bit self-relative offsets, allocated. A hole gives 0. */
uint64_t *image_read_offsets(const struct image *image, const struct noted_table *table,
                             size_t *count);
/* The addresses in a section of pointers, as they would be once relocated; allocated. */
uint64_t *image_read_pointers(const struct image *image, const Elf64_Shdr *section, size_t *count);

#endif
