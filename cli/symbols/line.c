/* Source lines and functions' entries, through libdw. */
#include "cli/symbols/internal.h"

#include <dwarf.h>

#include "cli/base/message.h"
#include "cli/symbols/dwarf.h"
#include "cli/symbols/sort.h"
#include "heap/map.h"

struct unit_range {
	uint64_t start, end;
	Dwarf_Die unit;
};

/* libdw's own look-up needs .debug_aranges, which clang does not write. */
struct line_index {
	Dwarf *dwarf;
	ARRAY(struct unit_range) ranges;
	struct trace_map walked; /* the units whose functions are known */
	struct trace_map starts; /* an address's place in @functions, from 1 */
	ARRAY(Dwarf_Die) functions;
	size_t budget; /* of ranges, since damaged entries could all share one long list */
};

/* As dwarf_ranges(). @at starts at 0. */
static bool next_range(struct line_index *lines, Dwarf_Die *entry, ptrdiff_t *at, Dwarf_Addr *base,
                       struct unit_range *range)
{
	*at = lines->budget ? dwarf_ranges(entry, *at, base, &range->start, &range->end) : 0;
	lines->budget -= *at > 0;
	return *at > 0;
}

static void index_units(struct line_index *lines)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (!dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL)) {
		struct unit_range range = { .unit = die };
		Dwarf_Addr base;

		/* Code that the linker discarded is said to be at 0. */
		for (ptrdiff_t at = 0; next_range(lines, &die, &at, &base, &range);)
			if (range.start && range.start < range.end)
				array_push(&lines->ranges, range);
	}
	array_sort(&lines->ranges, compare_addresses);
}

/* NULL if there is no DWARF. */
static struct line_index *lines_of(struct binary *binary)
{
	Dwarf *dwarf = binary_dwarf(binary);

	if (dwarf && !binary->lines) {
		binary->lines = xcalloc(1, sizeof *binary->lines);
		binary->lines->dwarf = dwarf;
		elf_rawfile(dwarf_getelf(dwarf), &binary->lines->budget);
		index_units(binary->lines);
	}
	return dwarf ? binary->lines : NULL;
}

void line_index_free(struct line_index *lines)
{
	if (!lines)
		return;
	array_free(&lines->ranges);
	trace_map_free(&lines->walked);
	trace_map_free(&lines->starts);
	array_free(&lines->functions);
	free(lines);
}

static struct unit_range *find_range(struct line_index *lines, uint64_t address)
{
	size_t low = lines ? count_up_to(lines->ranges.items, lines->ranges.count,
	                                 sizeof(struct unit_range), address)
	                   : 0;

	if (!low || address >= lines->ranges.items[low - 1].end)
		return NULL;
	return &lines->ranges.items[low - 1];
}

bool binary_source_line(struct binary *binary, uint64_t address, struct source_line *source)
{
	struct unit_range *range = find_range(lines_of(binary), address);
	Dwarf_Line *line = range ? dwarf_getsrc_die(&range->unit, address) : NULL;
	int number;

	if (!line || dwarf_lineno(line, &number) || number <= 0)
		return false;
	source->file = dwarf_linesrc(line, NULL, NULL);
	source->line = (unsigned)number;
	return source->file;
}

/* A function with a cold part has several ranges, in no certain order. */
static int index_function(Dwarf_Die *function, void *data)
{
	struct line_index *lines = data;
	struct unit_range range;
	Dwarf_Addr base;

	for (ptrdiff_t at = 0; next_range(lines, function, &at, &base, &range);) {
		if (trace_map_get(&lines->starts, range.start))
			continue;
		array_push(&lines->functions, *function);
		trace_map_put(&lines->starts, range.start, lines->functions.count);
	}
	return DWARF_CB_OK;
}

static void index_unit(struct binary *binary, Dwarf_Die *unit)
{
	Dwarf_Die split;
	uint8_t type;

	if (dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL))
		return;
	if (type != DW_UT_skeleton || split.addr) {
		dwarf_getfuncs(type == DW_UT_skeleton ? &split : unit, index_function,
		               binary->lines, 0);
	} else if (!binary->missed_split_unit) {
		binary->missed_split_unit = true;
		print_warning("cannot find the .dwo files that hold the types of %s\n"
		              "Put them beside it. A .dwp file needs elfutils 0.191; this is %s.",
		              binary->path, dwfl_version(NULL));
	}
}

bool binary_function_entry(struct binary *binary, uint64_t address, Dwarf_Die *entry)
{
	struct line_index *lines = lines_of(binary);
	struct unit_range *range = find_range(lines, address);
	size_t place;

	if (range && !trace_map_get(&lines->walked, dwarf_dieoffset(&range->unit))) {
		trace_map_put(&lines->walked, dwarf_dieoffset(&range->unit), true);
		index_unit(binary, &range->unit);
	}
	place = range ? trace_map_get(&lines->starts, address) : 0;
	if (place)
		*entry = lines->functions.items[place - 1];
	return place;
}
