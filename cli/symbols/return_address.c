/*
 * Finds the functions that depend on their return address.
 *
 * The code is cut into regions: functions, their cold parts and PLT entries. A region is sensitive
 * if it reads the address, or if it jumps to a region or an import that is, since
 * a jump hands the return address on. Jumps are sought only if something is sensitive.
 */
#include "cli/symbols/internal.h"

#include <latent/note.h>
#include <string.h>

#include "cli/symbols/scanner.h"
#include "cli/symbols/sort.h"
#include "common/caller.h"
#include "trace/read/name.h"

#define SENSITIVE_IMPORT UINT64_MAX

struct code_region {
	uint64_t start, end;
	bool has_site;
	bool sensitive;
	uint32_t jumpers; /* the first struct jumper, counting from 1 */
};

struct jumper {
	uint32_t region, next;
};

/* A GOT slot, and the function in this file or the SENSITIVE_IMPORT that it may hold. */
struct got_slot {
	uint64_t address, target;
};

struct code_survey {
	struct binary *binary;
	const struct image *image;
	const struct scanner *scanner;
	struct plts plts;
	uint64_t budget; /* bytes of code; damaged tables could list the same ones for ever */
	ARRAY(struct code_region) regions;
	size_t last_region;
	ARRAY(struct got_slot) slots;
	ARRAY(struct jumper) jumpers;
	ARRAY(uint32_t) pending;
	bool any_sensitive;
};

static bool read_code(struct code_survey *survey, uint64_t start, uint64_t end, struct code *code)
{
	size_t rest;

	*code = (struct code){ image_rest(survey->image, start, &rest), end - start, start };
	if (!code->bytes || code->size > min(rest, survey->budget))
		return false;
	survey->budget -= code->size;
	return true;
}

static void sort_regions(struct code_survey *survey)
{
	sort_by_address(survey->regions.items, survey->regions.count, sizeof(struct code_region));
}

static struct code_region *region_at(struct code_survey *survey, uint64_t address)
{
	struct code_region *regions = survey->regions.items;
	size_t count = survey->regions.count, next = survey->last_region + 1;
	size_t low = next < count && regions[next].start <= address && address < regions[next].end
	                     ? next + 1
	                     : count_up_to(regions, count, sizeof *regions, address);

	if (!count || !low || address >= regions[low - 1].end)
		return NULL;
	survey->last_region = low - 1;
	return &regions[low - 1];
}

static void add_frame_regions(struct code_survey *survey)
{
	struct frame_reader reader;
	struct frame_row row;
	struct code code;
	struct fde fde;

	frame_reader_init(&reader, survey->image);
	while (frame_reader_next(&reader, &fde)) {
		struct code_region region = { .start = fde.start, .end = fde.end };

		if (plts_hold(&survey->plts, fde.start) ||
		    !read_code(survey, fde.start, fde.end, &code))
			continue;
		while (!region.sensitive && fde_next_row(&fde, &row)) {
			struct code part = { code.bytes + (row.start - fde.start),
				             row.end - row.start, row.start };

			region.sensitive = survey->scanner->uses_return_address(
				&part, &row, part.size == code.size);
		}
		survey->any_sensitive |= region.sensitive;
		array_push(&survey->regions, region);
	}
}

static void add_plt_regions(struct code_survey *survey, const Elf64_Shdr *plt)
{
	struct code code;

	if (!read_code(survey, plt->sh_addr, plt->sh_addr + plt->sh_size, &code))
		return;
	while (code.size) {
		size_t size = min(survey->scanner->plt_entry_size(&code), code.size);

		array_push(&survey->regions, (struct code_region){ .start = code.address,
		                                                   .end = code.address + size });
		code = (struct code){ code.bytes + size, code.size - size, code.address + size };
	}
}

/* For code that was built without unwind tables. A cold part is read with its function. */
static void add_bare_region(struct code_survey *survey, struct code_region region, bool is_cold)
{
	struct code code;

	region.sensitive = !is_cold && read_code(survey, region.start, region.end, &code) &&
	                   survey->scanner->bare_code_uses_return_address(survey->image, &code);
	survey->any_sensitive |= region.sensitive;
	array_push(&survey->regions, region);
}

static void add_symbol_regions(struct code_survey *survey)
{
	size_t count, known = survey->regions.count, at = 0;
	const struct function *functions = binary_functions(survey->binary, &count);

	for (const struct function *function = functions; function < functions + count;
	     function++) {
		while (at < known && survey->regions.items[at].end <= function->address)
			at++;
		if (function->size &&
		    (at == known || survey->regions.items[at].start > function->address))
			add_bare_region(
				survey,
				(struct code_region){ .start = function->address,
			                              .end = function->address + function->size },
				symbol_is_cold_part(function->symbol));
	}
	if (survey->regions.count > known)
		sort_regions(survey);
}

/* Without unwind tables or symbols, a function is taken to reach from its site to the next. */
static void add_site_regions(struct code_survey *survey)
{
	const struct site_section *table = binary_sites(survey->binary);
	address_array bare = { 0 };

	for (size_t i = 0; i < table->count; i++) {
		struct code_region *region =
			table->sites[i] ? region_at(survey, table->sites[i]) : NULL;

		if (region)
			region->has_site = true;
		else if (table->sites[i])
			array_push(&bare, table->sites[i]);
	}
	array_sort(&bare, compare_addresses);
	for (size_t i = 0; i < bare.count; i++) {
		uint64_t start = bare.items[i];
		size_t size;

		image_rest(survey->image, start, &size);
		add_bare_region(survey,
		                (struct code_region){ .start = start,
		                                      .end = i + 1 < bare.count ? bare.items[i + 1]
		                                                                : start + size,
		                                      .has_site = true },
		                false);
	}
	if (bare.count)
		sort_regions(survey);
	array_free(&bare);
}

static void add_slots(struct code_survey *survey, int64_t table_tag, int64_t size_tag)
{
	const struct image *image = survey->image;
	const Elf64_Shdr *section = image_section_of_type(image, SHT_DYNSYM);
	const Elf64_Shdr *strings = image_linked(image, section);
	size_t count, symbol_count;
	const Elf64_Rela *relocations = image_relocations(image, table_tag, size_tag, &count);
	const Elf64_Sym *symbols = image_contents(image, section, sizeof *symbols, &symbol_count);

	for (size_t i = 0; i < count; i++) {
		size_t index = ELF64_R_SYM(relocations[i].r_info);
		struct got_slot slot = { .address = relocations[i].r_offset };

		if (!index || index >= symbol_count)
			continue;
		if (uses_caller(image_string(image, strings, symbols[index].st_name), CALLER_KEPT))
			slot.target = SENSITIVE_IMPORT;
		else if (symbols[index].st_shndx != SHN_UNDEF)
			slot.target = symbols[index].st_value;
		survey->any_sensitive |= slot.target == SENSITIVE_IMPORT;
		if (slot.target)
			array_push(&survey->slots, slot);
	}
}

static uint64_t slot_target(const struct code_survey *survey, uint64_t address)
{
	const struct got_slot *slot =
		survey->slots.count ? bsearch(&address, survey->slots.items, survey->slots.count,
	                                      sizeof *slot, compare_addresses)
				    : NULL;

	return slot ? slot->target : 0;
}

/* A compiler jumps into the middle of a region only if that is the function's own cold part. */
static bool can_be_cold_part(struct code_survey *survey, const struct code_region *from,
                             const struct code_region *to)
{
	const struct function *function;

	if (!binary_sites(survey->binary)->count)
		return true;
	if (!from->has_site || to->has_site)
		return false;
	function = binary_function_at(survey->binary, to->start);
	return !function || symbol_is_cold_part(function->symbol);
}

/* The region at @target, if a jump from @from can end there. */
static struct code_region *entered(struct code_survey *survey, const struct code_region *from,
                                   uint64_t target)
{
	struct code_region *to = target ? region_at(survey, target) : NULL;

	return to && (target == to->start || can_be_cold_part(survey, from, to)) ? to : NULL;
}

static void note_jumps(struct code_survey *survey, struct code_region *from,
                       const struct code *code)
{
	const struct scanner *scanner = survey->scanner;
	struct jump jump;

	for (size_t at = 0, decoded = 0; scanner->next_jump(code, &at, &jump);) {
		uint64_t target = jump.indirect ? slot_target(survey, jump.target) : jump.target;
		bool to_import = jump.indirect && target == SENSITIVE_IMPORT;
		struct code_region *to = to_import ? NULL : entered(survey, from, target);
		struct jumper jumper = { (uint32_t)(from - survey->regions.items), 0 };

		if ((!to && !to_import) ||
		    (scanner->is_lookalike && scanner->is_lookalike(code, &decoded, jump.operands)))
			continue;
		if (to_import) {
			from->sensitive = true;
			return;
		}
		jumper.next = to->jumpers;
		array_push(&survey->jumpers, jumper);
		to->jumpers = (uint32_t)survey->jumpers.count;
	}
}

static void follow_jumps(struct code_survey *survey)
{
	struct code_region *regions = survey->regions.items;
	struct code code;

	array_sort(&survey->slots, compare_addresses);
	array_for_each(region, &survey->regions) {
		if (!region->sensitive && read_code(survey, region->start, region->end, &code))
			note_jumps(survey, region, &code);
		if (region->sensitive)
			array_push(&survey->pending, (uint32_t)(region - regions));
	}
	while (survey->pending.count) {
		uint32_t next = regions[survey->pending.items[--survey->pending.count]].jumpers;

		while (next) {
			const struct jumper *jumper = &survey->jumpers.items[next - 1];

			if (!regions[jumper->region].sensitive)
				array_push(&survey->pending, jumper->region);
			regions[jumper->region].sensitive = true;
			next = jumper->next;
		}
	}
}

static void collect_sites(struct code_survey *survey)
{
	const struct site_section *table = binary_sites(survey->binary);

	for (size_t i = 0; i < table->count; i++) {
		const struct code_region *region = region_at(survey, table->sites[i]);

		if (region && region->sensitive)
			array_push(&survey->binary->return_sites, table->sites[i]);
	}
	array_for_each(region, &survey->regions)
		if (region->sensitive && !region->has_site)
			array_push(&survey->binary->return_sites, region->start);
	array_sort(&survey->binary->return_sites, compare_addresses);
}

static void examine(struct binary *binary)
{
	struct code_survey survey = {
		.binary = binary,
		.image = &binary->image,
		.scanner = scanner_by_machine(binary_machine(binary)),
		.plts = image_plts(&binary->image),
		.budget = 4 * binary->image.size,
	};

	if (!survey.scanner)
		return;
	for (size_t i = 0; i < survey.plts.count; i++)
		add_plt_regions(&survey, survey.plts.sections[i]);
	add_frame_regions(&survey);
	add_slots(&survey, DT_RELA, DT_RELASZ);
	add_slots(&survey, DT_JMPREL, DT_PLTRELSZ);
	sort_regions(&survey);
	add_symbol_regions(&survey);
	add_site_regions(&survey);
	if (survey.any_sensitive) {
		follow_jumps(&survey);
		collect_sites(&survey);
	}
	array_free(&survey.regions);
	array_free(&survey.slots);
	array_free(&survey.jumpers);
	array_free(&survey.pending);
}

/* What `latent cc` found when it linked the file. */
static bool read_untimed(struct binary *binary)
{
	address_array *sites = &binary->return_sites;
	struct noted_table table;

	if (!image_noted_table(&binary->image, LATENT_NOTE_UNTIMED, &table) || table.version != 1)
		return false;
	sites->items = image_read_offsets(&binary->image, &table, &sites->count);
	sites->capacity = sites->count;
	return true;
}

static void examine_once(struct binary *binary)
{
	if (!binary->examined_returns && !read_untimed(binary))
		examine(binary);
	binary->examined_returns = true;
}

bool binary_needs_return_address(struct binary *binary, uint64_t site)
{
	const address_array *sites = &binary->return_sites;

	examine_once(binary);
	return sites->count &&
	       bsearch(&site, sites->items, sites->count, sizeof site, compare_addresses);
}

const char *binary_untimed_by_option(struct binary *binary)
{
	static const struct {
		const char *symbol, *option;
	} tools[] = {
		{ "__tsan_func_entry", "-fsanitize=thread" },
		{ "__cyg_profile_func_enter", "-finstrument-functions" },
	};

	examine_once(binary);
	for (size_t i = 0; binary->return_sites.count && i < ARRAY_SIZE(tools); i++)
		if (image_symbol(&binary->image, SHT_DYNSYM, tools[i].symbol) ||
		    image_symbol(&binary->image, SHT_SYMTAB, tools[i].symbol))
			return tools[i].option;
	return NULL;
}
