/* Cuts the code into parts, and finds the ways in that symbols and unwind tables show. */
#include "cli/symbols/entries/ways.h"

#include "cli/symbols/sort.h"

/* A jump reaches no further, and there is a mark for each byte. */
#define CODE_MAX (UINT64_C(1) << 31)

struct part *ways_part_at(const struct ways *ways, uint64_t address)
{
	size_t low =
		count_up_to(ways->parts.items, ways->parts.count, sizeof(struct part), address);

	return low && address < ways->parts.items[low - 1].end ? &ways->parts.items[low - 1] : NULL;
}

static bool measure_code(struct ways *ways)
{
	const struct image *image = ways->image;
	uint64_t start = UINT64_MAX, end = 0;

	for (size_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		if (!image_array(image, segment->p_offset, segment->p_filesz, 1) ||
		    segment->p_vaddr > INT64_MAX)
			return false;
		start = min(start, segment->p_vaddr);
		end = max(end, segment->p_vaddr + segment->p_filesz);
	}
	ways->start = start;
	ways->size = end - start;
	return start < end && ways->size < CODE_MAX;
}

static bool starts_as_function(const struct ways *ways, struct fde *fde)
{
	struct frame_row row;

	return fde_next_row(fde, &row) && row.base == ways->mover->entry_base &&
	       row.offset == ways->mover->entry_offset;
}

static void read_parts(struct ways *ways)
{
	struct frame_reader reader;
	struct landing_pads pads;
	uint64_t previous = 0, pad;
	size_t budget = ways->image->size; /* damaged entries could share one long table */
	struct fde fde;

	frame_reader_init(&reader, ways->image);
	while (frame_reader_next(&reader, &fde)) {
		if (fde.start < ways->start || fde.end > ways->start + ways->size)
			continue;
		landing_pads_open(&pads, ways->image, &fde);
		for (; budget && landing_pads_next(&pads, &pad); budget--)
			ways_mark(ways, pad, WAY_LABEL);
		if (plts_hold(&ways->plts, fde.start))
			continue;
		array_push(&ways->parts,
		           (struct part){ .start = fde.start,
		                          .end = fde.end,
		                          .previous = previous,
		                          .starts_as_function = starts_as_function(ways, &fde) });
		array_last(&ways->parts)->has_no_caller =
			fde.has_no_caller || fde.start == ways->image->header->e_entry;
		ways_mark(ways, fde.start, WAY_START);
		previous = fde.start;
	}
}

/* Where two overlap, neither can be trusted. */
static void sort_parts(struct ways *ways)
{
	struct part *parts = ways->parts.items;

	sort_by_address(parts, ways->parts.count, sizeof(*parts));
	for (size_t i = 1; i < ways->parts.count; i++) {
		if (parts[i - 1].end <= parts[i].start)
			continue;
		parts[i - 1].end = parts[i].start;
		parts[i - 1].undecoded = parts[i].undecoded = true;
	}
}

/* Another module may jump to any label that is exported, whatever its type. */
static void mark_symbols(struct ways *ways, struct binary *binary)
{
	const struct image *image = ways->image;
	size_t count;
	const struct function *functions = binary_functions(binary, &count);
	const Elf64_Sym *symbols;

	for (size_t i = 0; i < count; i++)
		if (!symbol_is_cold_part(functions[i].symbol))
			ways_mark(ways, functions[i].address, WAY_CALL);
	symbols = image_contents(image, image_section_of_type(image, SHT_DYNSYM), sizeof(*symbols),
	                         &count);
	for (size_t i = 0; i < count; i++)
		if (symbols[i].st_shndx != SHN_UNDEF &&
		    ELF64_ST_TYPE(symbols[i].st_info) != STT_TLS)
			ways_mark(ways, symbols[i].st_value,
			          ELF64_ST_TYPE(symbols[i].st_info) == STT_OBJECT ? WAY_READ
			                                                          : WAY_POINTER);
}

bool ways_find(struct ways *ways, struct binary *binary, const struct mover *mover)
{
	const struct image *image = binary_image(binary);

	*ways = (struct ways){ .image = image, .mover = mover, .plts = image_plts(image) };
	if (!measure_code(ways))
		return false;
	ways->marks = xcalloc(ways->size, 1);
	read_parts(ways);
	sort_parts(ways);
	mark_symbols(ways, binary);
	ways_from_code(ways);
	ways_from_data(ways);
	return true;
}

void ways_free(struct ways *ways)
{
	array_free(&ways->parts);
	free(ways->marks);
}
