#include "cli/symbols/entries/entries.h"

#include <latent/note.h>
#include <string.h>

#include "cli/symbols/entries/judge.h"
#include "cli/symbols/entries/saved.h"
#include "cli/symbols/internal.h"

_Static_assert(sizeof(struct moved_entry) + MOVE_MAX_FIXUPS * sizeof(struct entry_fixup) +
                               MOVE_MAX_CODE / ENTRY_CELL_SIZE * sizeof(struct entry_cell) +
                               MOVE_MAX_CODE <
                       MOVED_ENTRY_MAX,
               "any entry fits");

#define WALKS_STACK(runtime) \
	"has " runtime ", which finds its way by the return addresses on the stack"

/* A file that defines one of these symbols is left alone. */
static const struct {
	const char *symbol, *refusal;
} runtimes[] = {
	{ "_rtld_global", "is the dynamic loader" },
	{ "caml_start_program", WALKS_STACK("OCaml's runtime") },
	{ "stg_returnToStackTop", WALKS_STACK("Haskell's runtime") },
	{ "gHotSpotVMStructs", WALKS_STACK("the HotSpot virtual machine") },
	{ "_ZN2v82V810GetVersionEv", WALKS_STACK("the V8 engine") },
	{ "coreclr_initialize", WALKS_STACK("the .NET runtime") },
	{ "mono_jit_init", WALKS_STACK("the Mono runtime") },
};

/* liblatent rewrites such code by its address, and would miss a copy. */
static const uint32_t patching_notes[] = {
	LATENT_NOTE_BRANCHES,     LATENT_NOTE_KEY_SITES, LATENT_NOTE_CALLS,
	LATENT_NOTE_ALTERNATIVES, LATENT_NOTE_SMP_LOCKS, LATENT_NOTE_TRAMPOLINES,
};

const char *entry_obstacle_text(enum entry_obstacle obstacle)
{
	static const char *const texts[OBSTACLE_KINDS] = {
		[OBSTACLE_NO_UNWIND] = "it has no unwind information",
		[OBSTACLE_NOT_CALLED] = "it does not start with a return address",
		[OBSTACLE_SPECIAL] = "it works on its caller's frame",
		[OBSTACLE_UNDECODED] = "not all of it can be decoded",
		[OBSTACLE_SHORT] = "it is shorter than a jump",
		[OBSTACLE_ENTERED] = "other code leads into its first instructions",
		[OBSTACLE_LOOP] = "it loops back into its first instructions",
		[OBSTACLE_COMPUTED_JUMP] = "a computed jump may lead into its first instructions",
		[OBSTACLE_READ] = "its code is read as data",
		[OBSTACLE_FLAGS] = "it takes or returns a value in the flags",
		[OBSTACLE_RED_ZONE] = "it may be a part of another function",
		[OBSTACLE_INSTRUCTION] = "one of its first instructions cannot be moved",
	};

	return obstacle < OBSTACLE_KINDS ? texts[obstacle] : NULL;
}

static bool defines(const struct image *image, uint32_t table, const char *name)
{
	const Elf64_Sym *symbol = image_symbol(image, table, name);

	return symbol && symbol->st_shndx != SHN_UNDEF;
}

static bool is_go(const struct image *image)
{
	return image_section(image, ".go.buildinfo") || image_section(image, ".gopclntab") ||
	       image_section(image, ".note.go.buildid");
}

const char *binary_entries_refusal(const struct binary *binary)
{
	const struct image *image = &binary->image;
	struct noted_table table;

	if (!mover_by_machine(image->header->e_machine) ||
	    (image->header->e_type != ET_EXEC && image->header->e_type != ET_DYN))
		return "is no executable or library for x86-64 or aarch64";
	if (is_go(image))
		return "is written in Go, whose stacks move while its functions run";
	if (image_noted_table(image, LATENT_NOTE_RUNTIME, &table))
		return "holds liblatent itself";
	for (size_t i = 0; i < ARRAY_SIZE(patching_notes); i++)
		if (image_noted_table(image, patching_notes[i], &table) &&
		    table.start != table.stop)
			return "has keys, static calls or other code that liblatent rewrites";
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (defines(image, SHT_DYNSYM, runtimes[i].symbol) ||
		    defines(image, SHT_SYMTAB, runtimes[i].symbol))
			return runtimes[i].refusal;
	return NULL;
}

static void examine(struct entries *entries, struct binary *binary)
{
	struct saved saved;
	struct ways ways;

	saved_open(&saved, binary);
	if (!saved_read(&saved, entries)) {
		if (ways_find(&ways, binary, mover_by_machine(binary_machine(binary))))
			judge_functions(entries, binary, &ways);
		ways_free(&ways);
		saved_write(&saved, entries);
	}
	saved_close(&saved);
}

const struct entries *binary_entries(struct binary *binary)
{
	struct entries *entries = &binary->entries;
	size_t bare = 0;

	if (binary->examined_entries)
		return entries;
	binary->examined_entries = true;
	entries->refusal = binary_entries_refusal(binary);
	if (entries->refusal)
		return entries;
	examine(entries, binary);
	array_for_each(entry, &entries->functions) {
		entries->movable += !entry->obstacle;
		bare += entry->obstacle == OBSTACLE_NO_UNWIND;
	}
	if (!entries->movable && bare == entries->functions.count)
		entries->refusal =
			"has no functions with unwind tables, by which latent finds them";
	return entries;
}

static void write_entry(struct moved_entry *moved, const struct moved_code *code, uint64_t start)
{
	moved->flags = code->flags;
	moved->fixup_count = (uint8_t)code->fixup_count;
	moved->cell_count = (uint8_t)code->cell_count;
	moved->size = (uint8_t)code->size;
	moved->start = (uint8_t)code->start;
	for (size_t i = 0; i < code->fixup_count; i++) {
		uint64_t target = code->fixups[i].target;

		entry_fixups(moved)[i] =
			(struct entry_fixup){ (uint32_t)code->fixups[i].offset,
			                      target ? (int32_t)(target - start) : ENTRY_TO_STUB };
	}
	for (size_t i = 0; i < code->cell_count; i++)
		entry_cells(moved)[i] =
			(struct entry_cell){ (int32_t)(code->cells[i].origin - start),
			                     code->cells[i].state };
	memcpy(entry_code(moved), code->code, code->size);
}

static bool is_near(uint64_t address, uint64_t start)
{
	return address - start + INT32_MAX < UINT32_MAX;
}

static bool stays_near(const struct moved_code *code, uint64_t start)
{
	for (size_t i = 0; i < code->cell_count; i++)
		if (!is_near(code->cells[i].origin, start))
			return false;
	for (size_t i = 0; i < code->fixup_count; i++)
		if (code->fixups[i].target && !is_near(code->fixups[i].target, start))
			return false;
	return true;
}

bool moved_code_pack(const struct moved_code *code, const struct image *image, uint64_t site,
                     size_t span, uint64_t start, struct moved_entry *moved)
{
	const uint8_t *bytes = image_at(image, site, span, 1);

	if (!bytes || !is_near(site, start) || !stays_near(code, start))
		return false;
	*moved = (struct moved_entry){ .site = (uint32_t)(site - start),
		                       .checksum = entry_checksum(bytes, span),
		                       .span = (uint8_t)span };
	write_entry(moved, code, start);
	return true;
}

bool entry_move(struct binary *binary, const struct function_entry *entry, uint64_t start,
                struct moved_entry *moved)
{
	const struct mover *mover = mover_by_machine(binary_machine(binary));
	uint64_t site = entry_site(entry);
	size_t span = entry->hop + entry_span(entry);
	struct code_decoder decoder =
		decoder_open(&binary->image, entry->address, site + entry->hop + entry->length);
	struct prologue prologue;
	struct moved_code code;

	if (!prologue_read(&prologue, mover, &decoder, entry->length) ||
	    decoder.at != decoder.code.size || !prologue_move(&prologue, mover, &code) ||
	    !moved_code_pack(&code, &binary->image, site, span, start, moved))
		return false;
	moved->hop = entry->hop;
	moved->flags |= entry->is_long ? ENTRY_LONG : 0;
	return true;
}
