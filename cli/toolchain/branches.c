#include "cli/toolchain/branches.h"

#include <string.h>

#include "abi/branches.h"
#include "cli/symbols/image.h"

#define TRAMPOLINE_PREFIX "__latent_call_"

struct extent {
	uint64_t start, size;
};

typedef ARRAY(struct extent) extent_array;

struct branch_scan {
	struct image image;
	uint64_t anchor, thunks;
	extent_array functions, trampolines;
	struct branch_table *table;
};

static int compare_branches(const void *left, const void *right)
{
	const struct linked_branch *a = left, *b = right;

	return (a->site > b->site) - (a->site < b->site);
}

static int compare_to_extent(const void *key, const void *item)
{
	const struct extent *extent = item;
	uint64_t address = *(const uint64_t *)key;

	return address < extent->start ? -1 : address - extent->start >= extent->size;
}

static const struct extent *extent_at(const extent_array *extents, uint64_t address)
{
	if (!extents->count)
		return NULL;
	return bsearch(&address, extents->items, extents->count, sizeof(struct extent),
	               compare_to_extent);
}

static void read_symbols(struct branch_scan *scan)
{
	const Elf64_Shdr *section = image_section_of_type(&scan->image, SHT_SYMTAB);
	const Elf64_Shdr *strings = image_linked(&scan->image, section);
	size_t count;
	const Elf64_Sym *symbols = image_contents(&scan->image, section, sizeof *symbols, &count);

	for (size_t i = 0; i < count; i++) {
		const char *name = image_string(&scan->image, strings, symbols[i].st_name);
		struct extent extent = { symbols[i].st_value, symbols[i].st_size };

		if (symbols[i].st_shndx == SHN_UNDEF)
			continue;
		if (!strcmp(name, BRANCHES_ANCHOR))
			scan->anchor = extent.start;
		else if (!strcmp(name, THUNKS_SYMBOL))
			scan->thunks = extent.start;
		else if (!strncmp(name, TRAMPOLINE_PREFIX, strlen(TRAMPOLINE_PREFIX)))
			array_push(&scan->trampolines, (struct extent){ extent.start, 1 });
		else if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC && extent.size)
			array_push(&scan->functions, extent);
	}
	array_sort(&scan->functions, compare_addresses);
	array_sort(&scan->trampolines, compare_addresses);
}

static void add_branch(struct branch_scan *scan, struct linked_branch branch, uint64_t field)
{
	uint64_t site = field + (uint64_t)branch.site, to = field + (uint64_t)branch.to;
	const struct extent *function = extent_at(&scan->functions, site);

	branch.to_thunk = scan->thunks && to - scan->thunks < (uint64_t)THUNK_COUNT * THUNK_SIZE;
	if (!branch.to_thunk && !extent_at(&scan->trampolines, to))
		return;
	branch.site = (int64_t)(site - scan->anchor);
	branch.to = (int64_t)(to - scan->anchor);
	branch.function_size = function ? (uint32_t)function->size : 0;
	array_push(&scan->table->branches, branch);
}

/* A relocation proves that its field is a whole displacement, which no search of the bytes can. */
static void read_relocations(struct branch_scan *scan, const Elf64_Shdr *section)
{
	const Elf64_Shdr *text = &scan->image.sections[section->sh_info];
	size_t count, size;
	const Elf64_Rela *all = image_contents(&scan->image, section, sizeof *all, &count);
	const uint8_t *code = image_contents(&scan->image, text, 1, &size);

	if (!(text->sh_flags & SHF_EXECINSTR) || size < sizeof(int32_t))
		return;
	for (size_t i = 0; i < count; i++) {
		uint64_t offset = all[i].r_offset - text->sh_addr;
		struct linked_branch branch = { 0 };

		if (offset <= size - sizeof(int32_t) &&
		    scan->table->target->decode((unsigned)ELF64_R_TYPE(all[i].r_info),
		                                code + offset, offset, &branch))
			add_branch(scan, branch, all[i].r_offset);
	}
}

bool branches_find(const char *path, struct branch_table *table)
{
	struct branch_scan scan = { .table = table };

	if (image_open(&scan.image, path, false))
		return false;
	read_symbols(&scan);
	for (size_t i = 0; scan.anchor && i < scan.image.section_count; i++) {
		const Elf64_Shdr *section = &scan.image.sections[i];

		if (section->sh_type == SHT_RELA && !(section->sh_flags & SHF_ALLOC) &&
		    section->sh_info < scan.image.section_count)
			read_relocations(&scan, section);
	}
	array_sort(&table->branches, compare_branches);

	array_free(&scan.functions);
	array_free(&scan.trampolines);
	image_close(&scan.image);
	return scan.anchor != 0;
}
