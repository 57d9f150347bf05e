/* Finds the pointers to code that a file's data holds. */
#include <string.h>

#include "cli/symbols/entries/ways.h"

#ifndef DT_RELR
#define DT_RELRSZ 35
#define DT_RELR 36
#endif

#define WORD sizeof(uint64_t)

struct pointers {
	struct ways *ways;
	uint64_t last_slot, last_value;
};

/*
 * A pointer to the start of a part shows that it is a function, unless it lies in a table of the
 * labels of the function that the part was split off from.
 */
static void compare_neighbours(struct ways *ways, uint64_t value, uint64_t neighbour)
{
	const struct part *part, *parent;

	if (!(ways_at(ways, value) & WAY_START) || ways_at(ways, neighbour) & WAY_START)
		return;
	part = ways_part_at(ways, value);
	parent = ways_part_at(ways, neighbour);
	if (part && parent && parent->jumps_indirectly &&
	    (parent == part || parent->start == part->previous))
		ways_mark(ways, value, WAY_LABEL);
}

static void note_pointer(struct pointers *pointers, uint64_t slot, uint64_t value)
{
	struct ways *ways = pointers->ways;

	if (value - ways->start >= ways->size)
		return;
	ways_mark(ways, value, WAY_POINTER);
	if (slot == pointers->last_slot + WORD) {
		compare_neighbours(ways, value, pointers->last_value);
		compare_neighbours(ways, pointers->last_value, value);
	}
	pointers->last_slot = slot;
	pointers->last_value = value;
}

static void read_relocations(struct pointers *pointers, int64_t table_tag, int64_t size_tag)
{
	const struct image *image = pointers->ways->image;
	size_t count, symbol_count;
	const Elf64_Rela *relocations = image_relocations(image, table_tag, size_tag, &count);
	const Elf64_Sym *symbols = image_contents(image, image_section_of_type(image, SHT_DYNSYM),
	                                          sizeof(*symbols), &symbol_count);

	for (size_t i = 0; i < count; i++) {
		const Elf64_Rela *each = &relocations[i];
		size_t index = ELF64_R_SYM(each->r_info);

		if (!index)
			note_pointer(pointers, each->r_offset, (uint64_t)each->r_addend);
		else if (index < symbol_count && symbols[index].st_shndx != SHN_UNDEF)
			note_pointer(pointers, each->r_offset,
			             symbols[index].st_value + (uint64_t)each->r_addend);
	}
}

static void read_slot(struct pointers *pointers, uint64_t slot)
{
	const uint64_t *value = image_at(pointers->ways->image, slot, 1, WORD);

	if (value)
		note_pointer(pointers, slot, *value);
}

/* An even word is a slot's address. An odd one has a bit for each of the next 63 slots. */
static void read_packed_relocations(struct pointers *pointers)
{
	const struct image *image = pointers->ways->image;
	const Elf64_Dyn *table = image_dynamic_entry(image, DT_RELR);
	const Elf64_Dyn *size = image_dynamic_entry(image, DT_RELRSZ);
	size_t count = table && size ? size->d_un.d_val / WORD : 0;
	const uint64_t *words = count ? image_at(image, table->d_un.d_ptr, count, WORD) : NULL;
	uint64_t slot = 0;

	for (size_t i = 0; words && i < count; i++) {
		if (words[i] % 2 == 0)
			read_slot(pointers, slot = words[i]);
		for (unsigned bit = 1; words[i] % 2 && bit < 64; bit++) {
			slot += WORD;
			if (words[i] >> bit & 1)
				read_slot(pointers, slot);
		}
	}
}

/* In a file with a fixed address, nothing tells a pointer from a number. */
static void read_every_word(struct pointers *pointers)
{
	const struct image *image = pointers->ways->image;
	size_t budget = image->size;

	for (size_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];
		const uint8_t *bytes = image_array(image, segment->p_offset, segment->p_filesz, 1);
		uint64_t value;

		if (segment->p_type != PT_LOAD || !bytes || segment->p_filesz > budget)
			continue;
		budget -= segment->p_filesz;
		for (size_t at = -segment->p_vaddr % WORD; at + WORD <= segment->p_filesz;
		     at += WORD) {
			memcpy(&value, bytes + at, WORD);
			note_pointer(pointers, segment->p_vaddr + at, value);
		}
	}
}

void ways_from_data(struct ways *ways)
{
	struct pointers pointers = { .ways = ways };

	read_relocations(&pointers, DT_RELA, DT_RELASZ);
	read_relocations(&pointers, DT_JMPREL, DT_PLTRELSZ);
	read_packed_relocations(&pointers);
	if (ways->image->header->e_type == ET_EXEC)
		read_every_word(&pointers);
}
