#include "cli/symbols/entries/judge.h"

#include <string.h>

#include "cli/symbols/sort.h"
#include "common/caller.h"

/* How many instructions are followed to see what becomes of the flags or the stack. */
#define LOOK_AHEAD 32
#define PAGE 4096

static bool ends_path(const struct instruction *instruction)
{
	return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_END;
}

bool prologue_read(struct prologue *prologue, const struct mover *mover,
                   struct code_decoder *decoder, size_t least)
{
	struct instruction *next = prologue->moved;

	prologue->count = prologue->pad.length = 0;
	if (!decoder_next(mover, decoder, next))
		return false;
	if (next->is_landing) {
		prologue->pad = *next;
		if (!decoder_next(mover, decoder, next))
			return false;
	}
	while (++prologue->count < MOVE_MAX && decoder->at < prologue->pad.length + least &&
	       (!ends_path(next) || least > max(mover->jump_size, mover->long_size)))
		if (!decoder_next(mover, decoder, ++next))
			return false;
	return decoder->at <= prologue->pad.length + (size_t)MOVE_MAX;
}

bool prologue_move(const struct prologue *prologue, const struct mover *mover,
                   struct moved_code *moved)
{
	*moved = (struct moved_code){ 0 };
	return mover->move(prologue->pad.length ? &prologue->pad : NULL, prologue->moved,
	                   prologue->count, moved);
}

/* One function, as it is being judged. */
struct entry_trial {
	const struct ways *ways;
	const struct part *part;
	bool has_exceptions; /* so a handler may throw from a fault */
	struct prologue prologue;
	uint64_t site, end; /* of the instructions that move */
	size_t jump_size;   /* that replaces them */
	uint64_t taken; /* the end of the last jump, which may reach into this function's NOPs */
};

static bool starts_instruction(const struct entry_trial *trial, uint64_t address)
{
	for (size_t i = 0; i < trial->prologue.count; i++)
		if (trial->prologue.moved[i].address == address)
			return true;
	return false;
}

/* The rest of the jump may cover padding that nothing leads to. */
static bool has_room(const struct entry_trial *trial)
{
	const struct ways *ways = trial->ways;
	uint64_t end = trial->site + trial->jump_size;
	struct code_decoder decoder = decoder_open(ways->image, trial->end, end + MOVE_MAX);
	struct instruction padding;

	for (uint64_t at = trial->end; at < end; at++)
		if (ways_at(ways, at))
			return false;
	while (trial->end + decoder.at < end)
		if (!decoder_next(ways->mover, &decoder, &padding) || !padding.is_padding)
			return false;
	return true;
}

/* What merely looks like an address counts only where an instruction starts. */
static enum entry_obstacle check_ways_in(const struct entry_trial *trial)
{
	for (uint64_t at = trial->part->start; at < trial->end; at++) {
		unsigned ways = ways_at(trial->ways, at);

		if (ways & WAY_READ)
			return OBSTACLE_READ;
		if (at <= trial->site && ways & WAY_LABEL)
			return OBSTACLE_LOOP;
		if (at == trial->part->start)
			continue;
		if (ways & (WAY_START | WAY_CALL | WAY_FOREIGN) ||
		    ways & (starts_instruction(trial, at) ? WAY_POINTER | WAY_LABEL : WAY_LOCAL))
			return OBSTACLE_ENTERED;
	}
	return OBSTACLE_NONE;
}

/* No jump leads back into a prologue, since the stack would grow each time. */
static bool is_building_frame(const struct entry_trial *trial)
{
	const struct prologue *prologue = &trial->prologue;
	struct code_decoder decoder = decoder_open(
		trial->ways->image, prologue->moved[prologue->count - 1].address, trial->part->end);
	struct instruction next;

	for (int i = 0; i < LOOK_AHEAD && decoder_next(trial->ways->mover, &decoder, &next); i++)
		if (next.grows_stack || next.flow != FLOW_ON)
			return next.grows_stack;
	return false;
}

static bool takes_flags(const struct entry_trial *trial)
{
	const struct mover *mover = trial->ways->mover;
	struct code_decoder decoder =
		decoder_open(trial->ways->image, trial->site, trial->part->end);
	uint32_t unset = mover->all_flags;
	struct instruction next;

	for (int i = 0; unset && i < LOOK_AHEAD && decoder_next(mover, &decoder, &next); i++) {
		if (next.flags_read & unset)
			return true;
		unset &= next.flow == FLOW_ON ? ~next.flags_written : 0;
	}
	return false;
}

/* A call must be the last, so that it returns to code that is still there. */
static bool can_move(const struct entry_trial *trial)
{
	const struct prologue *prologue = &trial->prologue;
	struct moved_code moved;

	for (size_t i = 0; i < prologue->count; i++) {
		const struct instruction *each = &prologue->moved[i];
		bool calls_label =
			each->target > trial->part->start && each->target < trial->part->end;

		if (each->is_pinned || (each->faults_blindly && trial->has_exceptions) ||
		    instruction_spoils_red_zone(each, trial->part) ||
		    (each->flow == FLOW_CALL && (i + 1 < prologue->count || calls_label)))
			return false;
	}
	return prologue_move(prologue, trial->ways->mover, &moved);
}

static enum entry_obstacle read_prologue(struct entry_trial *trial)
{
	const struct part *part = trial->part;
	const struct mover *mover = trial->ways->mover;
	struct code_decoder decoder = decoder_open(trial->ways->image, part->start, part->end);
	struct prologue *prologue = &trial->prologue;

	if (!prologue_read(prologue, mover, &decoder, trial->jump_size))
		return OBSTACLE_SHORT;
	trial->site = prologue->moved[0].address;
	if (trial->jump_size >= mover->jump_size && part->loops_end > part->start + decoder.at) {
		decoder.at = 0;
		if (!prologue_read(prologue, mover, &decoder, part->loops_end - trial->site))
			return OBSTACLE_LOOP;
	}
	trial->end = part->start + decoder.at;
	/* The loops that are known are those into the bytes of a plain jump. */
	for (uint64_t at = trial->site + mover->jump_size; at < trial->site + trial->jump_size;
	     at++)
		if (ways_at(trial->ways, at) & WAY_LOCAL && part->loops_end <= at)
			return OBSTACLE_LOOP;
	return has_room(trial) ? OBSTACLE_NONE : OBSTACLE_SHORT;
}

/* A part that was split off from a leaf can find the leaf's variables below the stack pointer. */
static bool may_inherit_red_zone(const struct ways *ways, const struct part *part)
{
	const struct part *parent = ways_part_at(ways, part->previous);

	return part->uses_red_zone && !(ways_at(ways, part->start) & WAY_CALL) &&
	       (part->follows_red_zone ||
	        (parent && parent->uses_red_zone && parent->jumps_indirectly));
}

static enum entry_obstacle judge(struct entry_trial *trial)
{
	const struct part *part = trial->part;
	enum entry_obstacle obstacle;

	if (!part->starts_as_function)
		return OBSTACLE_NOT_CALLED;
	if (part->undecoded)
		return OBSTACLE_UNDECODED;
	obstacle = read_prologue(trial) ?: check_ways_in(trial);
	if (obstacle)
		return obstacle;
	if (part->loops_from_afar && trial->site == part->start)
		return OBSTACLE_LOOP;
	if (part->jumps_indirectly && part->takes_own_labels && !is_building_frame(trial))
		return OBSTACLE_COMPUTED_JUMP;
	if (ways_at(trial->ways, part->start) & WAY_FLAGS_BACK || takes_flags(trial))
		return OBSTACLE_FLAGS;
	if (may_inherit_red_zone(trial->ways, part))
		return OBSTACLE_RED_ZONE;
	if (can_move(trial))
		return OBSTACLE_NONE;
	return part->loops_end ? OBSTACLE_LOOP : OBSTACLE_INSTRUCTION;
}

/* A long jump comes first, since it leads straight to code that has unwind information. */
static enum entry_obstacle judge_each_jump(struct entry_trial *trial, bool may_be_long)
{
	trial->jump_size = trial->ways->mover->long_size;
	if (may_be_long && trial->jump_size && !judge(trial))
		return OBSTACLE_NONE;
	trial->jump_size = trial->ways->mover->jump_size;
	return judge(trial);
}

static bool crosses_page(uint64_t address, size_t size)
{
	return address % PAGE + size > PAGE;
}

/* Tries a short jump, back to a long one in the NOPs before the function. */
static bool can_hop(struct entry_trial *trial)
{
	const struct ways *ways = trial->ways;
	uint64_t start = trial->part->start, nops = start - trial->part->nops;

	trial->jump_size = ways->mover->hop_size;
	if (!trial->jump_size || nops == start || nops < trial->taken || judge(trial))
		return false;
	for (uint64_t at = nops; at < start; at++)
		if (ways_at(ways, at))
			return false;
	for (uint64_t at = trial->site; at < trial->end; at++)
		if (ways_at(ways, at) & WAY_LOCAL)
			return false;
	return !crosses_page(nops, ways->mover->jump_size) &&
	       !crosses_page(trial->site, trial->jump_size);
}

static bool branches_to_library(const struct entry_trial *trial)
{
	for (size_t i = 0; i < trial->prologue.count; i++)
		if (instruction_may_import(&trial->prologue.moved[i], &trial->ways->plts))
			return true;
	return false;
}

static bool is_special(const struct function *function)
{
	for (const struct alias *alias = function ? function->aliases : NULL; alias;
	     alias = alias->next)
		if (uses_caller(alias->symbol, CALLER_SEEN))
			return true;
	return function && uses_caller(function->symbol, CALLER_SEEN);
}

/* The runtime has a site of its own in these, just after the first instructions. */
static bool is_loaders(const struct function *function)
{
	const char *name = function ? function->symbol + strspn(function->symbol, "_") : "";
	size_t length = strcspn(name, "@");

	for (size_t i = 0; i < LOADER_FUNCTIONS; i++)
		if (!strncmp(name, loader_functions[i], length) && !loader_functions[i][length])
			return true;
	return false;
}

static bool is_function(const struct ways *ways, const struct part *part,
                        const struct function *symbol)
{
	unsigned marks = ways_at(ways, part->start);

	if (part->has_no_caller)
		return false;
	if (symbol)
		return !symbol_is_cold_part(symbol->symbol);
	if (marks & WAY_CALL)
		return true;
	return part->starts_as_function && !part->rejoins && !(marks & WAY_LABEL) &&
	       (part->has_evidence || marks & WAY_POINTER);
}

static void add_part(struct entries *entries, struct binary *binary, struct entry_trial *trial)
{
	const struct part *part = trial->part;
	const struct function *symbol = binary_function_at(binary, part->start);
	struct function_entry entry = { .address = part->start,
		                        .size = (uint32_t)(part->end - part->start) };

	if (symbol && symbol->address != part->start)
		symbol = NULL;
	if (part->start == part->end || !is_function(trial->ways, part, symbol))
		return;
	entry.obstacle =
		(uint8_t)(is_special(symbol) ? OBSTACLE_SPECIAL
	                                     : judge_each_jump(trial, !is_loaders(symbol)));
	if (entry.obstacle > OBSTACLE_SPECIAL && can_hop(trial)) {
		entry.obstacle = OBSTACLE_NONE;
		entry.hop = (uint8_t)(part->nops + trial->prologue.pad.length);
	}
	if (!entry.obstacle) {
		trial->taken = trial->site + trial->jump_size;
		entry.jump = (uint8_t)trial->jump_size;
		entry.is_long = trial->jump_size == trial->ways->mover->long_size;
		entry.lead = trial->prologue.pad.length;
		entry.length = (uint8_t)(trial->end - trial->site);
		entry.imports = branches_to_library(trial);
		entry.untimed = binary_needs_return_address(binary, part->start);
	}
	array_push(&entries->functions, entry);
}

static void add_bare_symbols(struct entries *entries, struct binary *binary,
                             const struct ways *ways)
{
	size_t count;
	const struct function *symbols = binary_functions(binary, &count);

	for (const struct function *each = symbols; count--; each++)
		if (each->size &&
		    (ways_at(ways, each->address) & (WAY_START | WAY_CALL)) == WAY_CALL &&
		    !plts_hold(&ways->plts, each->address))
			array_push(&entries->functions,
			           (struct function_entry){ .address = each->address,
			                                    .size = (uint32_t)each->size,
			                                    .obstacle = OBSTACLE_NO_UNWIND });
}

void judge_functions(struct entries *entries, struct binary *binary, const struct ways *ways)
{
	struct entry_trial trial = { .ways = ways,
		                     .has_exceptions =
		                             image_section(ways->image, ".gcc_except_table") };

	array_for_each(part, &ways->parts) {
		trial.part = part;
		add_part(entries, binary, &trial);
	}
	add_bare_symbols(entries, binary, ways);
	sort_by_address(entries->functions.items, entries->functions.count,
	                sizeof(struct function_entry));
}
