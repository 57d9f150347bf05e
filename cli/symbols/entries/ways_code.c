/* Decodes all the code of a file, to find where its branches and its jump tables lead. */
#include <string.h>

#include "cli/symbols/entries/ways.h"
#include "cli/symbols/sort.h"

/* A branch to another part, or an instruction that takes the address of code. */
struct crossing {
	uint64_t target;
	struct part *from; /* NULL for code without unwind information */
	enum flow flow;
};

struct local_branch {
	uint64_t target, end;
};

/* An address outside the code that an instruction takes. */
struct reference {
	uint64_t address;
	const struct part *from;
};

/* An instruction at @reader looks at flags that nothing has set since a call returned to @back. */
struct flag_use {
	uint64_t callee, back, reader;
};

struct sweep {
	struct ways *ways;
	void *memory;                     /* for the decoders */
	struct part *part;                /* that is being decoded, or NULL between parts */
	ARRAY(struct local_branch) loops; /* its branches to its first MOVE_MAX bytes */
	struct flag_use call;             /* the latest, while the flags are as it left them */
	uint64_t nops; /* the last of the latest run of them that leaves room for a jump, or 0 */
	ARRAY(struct crossing) crossings;
	ARRAY(struct reference) references;
	ARRAY(struct flag_use) flag_uses;
};

static bool is_inside(const struct part *part, uint64_t address)
{
	return part && address >= part->start && address < part->end;
}

static void note_branch(struct sweep *sweep, const struct instruction *branch)
{
	struct part *part = sweep->part;
	uint64_t target = branch->target;

	if (branch->flow == FLOW_CALL) {
		ways_mark(sweep->ways, target, WAY_CALL);
	} else if (!target) {
		if (part && !branch->operand)
			part->jumps_indirectly = true;
	} else if (is_inside(part, target)) {
		ways_mark(sweep->ways, target, WAY_LOCAL);
		if (target - part->start < MOVE_MAX)
			array_push(&sweep->loops,
			           (struct local_branch){ target, instruction_end(branch) });
	} else {
		ways_mark(sweep->ways, target, WAY_FOREIGN);
		array_push(&sweep->crossings, (struct crossing){ target, part, branch->flow });
	}
}

static void note_address(struct sweep *sweep, uint64_t address, bool accesses)
{
	struct ways *ways = sweep->ways;
	struct part *part = sweep->part;

	if (accesses) {
		ways_mark(ways, address, WAY_READ);
	} else if (ways_at(ways, address) & WAY_START) {
		array_push(&sweep->crossings, (struct crossing){ address, part, FLOW_ON });
	} else {
		ways_mark(ways, address, WAY_POINTER);
		if (is_inside(part, address))
			part->takes_own_labels = true;
	}
}

static void note_flags(struct sweep *sweep, const struct instruction *instruction)
{
	if (sweep->call.callee && instruction->flags_read) {
		sweep->call.reader = instruction->address;
		array_push(&sweep->flag_uses, sweep->call);
	}
	if (instruction->flow == FLOW_CALL)
		sweep->call =
			(struct flag_use){ instruction->target, instruction_end(instruction), 0 };
	else if (instruction->flags_read || instruction->flags_written || instruction->flow)
		sweep->call.callee = 0;
}

static void note_instruction(struct sweep *sweep, const struct instruction *instruction)
{
	if (instruction->flow != FLOW_ON && instruction->flow != FLOW_END)
		note_branch(sweep, instruction);
	if (instruction->operand)
		note_address(sweep, instruction->operand, instruction->accesses);
	if (instruction->operand && !instruction->accesses)
		array_push(&sweep->references,
		           (struct reference){ instruction->operand, sweep->part });
	if (instruction->constant && sweep->ways->image->header->e_type == ET_EXEC)
		note_address(sweep, instruction->constant, false);
	if (instruction->uses_red_zone && sweep->part)
		sweep->part->uses_red_zone = true;
	note_flags(sweep, instruction);
}

/* Whatever branches into the bytes that move has to move with them. The branches are in order. */
static uint64_t end_of_loops(const struct sweep *sweep, uint64_t site)
{
	uint64_t end = site + sweep->ways->mover->jump_size, reached = 0, before;

	do {
		before = end;
		array_for_each(branch, &sweep->loops)
			if (branch->target >= site && branch->target < end)
				reached = end = max(end, branch->end);
	} while (end != before && end - site <= MOVE_MAX);
	return reached;
}

static void sweep_code(struct sweep *sweep, uint64_t start, uint64_t end, struct part *part)
{
	const struct mover *mover = sweep->ways->mover;
	struct code_decoder decoder = decoder_open(sweep->ways->image, start, end);
	struct instruction instruction;
	uint64_t site = start;

	decoder.memory = sweep->memory;
	sweep->part = part;
	sweep->loops.count = 0;
	sweep->call.callee = sweep->nops = 0;
	while (decoder.at < decoder.code.size) {
		if (decoder_next(mover, &decoder, &instruction)) {
			note_instruction(sweep, &instruction);
			if (!instruction.is_padding || instruction.is_pinned)
				sweep->nops = 0;
			else if (end - instruction.address >= mover->jump_size)
				sweep->nops = instruction.address;
			if (instruction.is_landing && instruction.address == start)
				site += instruction.length;
			continue;
		}
		decoder.at += mover->alignment;
		sweep->nops = 0;
		if (part)
			part->undecoded = true;
	}
	if (part)
		part->loops_end = end_of_loops(sweep, site);
}

/* Sweeps what lies between the parts, from @start up to @end. */
static void sweep_gaps(struct sweep *sweep, uint64_t start, uint64_t end)
{
	const struct ways *ways = sweep->ways;
	size_t next = count_up_to(ways->parts.items, ways->parts.count, sizeof(struct part), start);

	if (next)
		start = max(start, ways->parts.items[next - 1].end);
	for (; start < end; next++) {
		struct part *part = next < ways->parts.count ? &ways->parts.items[next] : NULL;

		if (!part || start < part->start)
			sweep_code(sweep, start, part ? min(part->start, end) : end, NULL);
		if (part && start < part->start && part->start <= end && sweep->nops)
			part->nops = (uint8_t)(part->start - sweep->nops);
		start = part ? part->end : end;
	}
}

/* A segment of code may hold constants too, so sections are the better guide. */
static void sweep_all_gaps(struct sweep *sweep)
{
	const struct ways *ways = sweep->ways;
	uint64_t budget = ways->size;

	for (size_t i = 0; i < ways->image->section_count; i++) {
		const Elf64_Shdr *section = &ways->image->sections[i];

		if (!(section->sh_flags & SHF_EXECINSTR) || section->sh_size > budget)
			continue;
		budget -= section->sh_size;
		sweep_gaps(sweep, section->sh_addr, section->sh_addr + section->sh_size);
	}
	if (budget == ways->size)
		sweep_gaps(sweep, ways->start, ways->start + ways->size);
}

/*
 * Compilers describe a cold part right after its function, and put its code far away. A function
 * that follows its only user in the tables follows it in the code too.
 */
static bool may_be_parent(const struct part *from, const struct part *to)
{
	return from && to->previous == from->start && to != from + 1;
}

static void follow_crossing(struct ways *ways, const struct crossing *crossing)
{
	struct part *from = crossing->from, *to = ways_part_at(ways, crossing->target);

	if (!to)
		return;
	if (crossing->target != to->start) {
		if (from && to->previous != from->start)
			from->rejoins = true;
		return;
	}
	if (crossing->flow == FLOW_ON) {
		to->has_evidence |= !may_be_parent(from, to) || !from->jumps_indirectly;
		to->takes_own_labels |= to == from;
		return;
	}
	to->has_evidence |= crossing->flow == FLOW_JUMP && !may_be_parent(from, to);
	to->follows_red_zone |= !from || from->uses_red_zone;
	to->loops_from_afar |=
		from && may_be_parent(to, from) && !(ways_at(ways, from->start) & WAY_CALL);
}

/*
 * Nothing says how long a table is, or that it is one. It is read for as long as it leads into
 * code. Past @limit, where other data seems to start, it has to stay in the function.
 */
static void read_table(struct ways *ways, const struct reference *table, uint64_t limit)
{
	size_t size;
	const uint8_t *bytes = image_rest(ways->image, table->address, &size);
	int32_t distance;

	for (size_t at = 0; at + sizeof(distance) <= size; at += sizeof(distance)) {
		uint64_t target;

		memcpy(&distance, bytes + at, sizeof(distance));
		target = table->address + (uint64_t)distance;
		if (target - ways->start >= ways->size)
			return;
		if (table->address + at >= limit &&
		    (!is_inside(table->from, target) || table->address + at - limit >= MOVE_MAX))
			return;
		ways_mark(ways, target, WAY_LABEL);
	}
}

static void read_tables(struct sweep *sweep)
{
	const struct reference *all = sweep->references.items;
	size_t count = sweep->references.count;

	sort_by_address(sweep->references.items, count, sizeof(*all));
	for (size_t first = 0, end; first < count; first = end) {
		const struct reference *user = NULL;

		for (end = first; end < count && all[end].address == all[first].address; end++)
			if (!all[end].from || all[end].from->jumps_indirectly)
				user = &all[end];
		if (user && !(ways_at(sweep->ways, user->address) & WAY_START))
			read_table(sweep->ways, user, end < count ? all[end].address : UINT64_MAX);
	}
}

/* After a call that never returns, the next instruction is reached in another way. */
static bool follows_call(const struct ways *ways, const struct flag_use *use)
{
	for (uint64_t at = use->back; at <= use->reader; at++)
		if (ways_at(ways, at) & (WAY_LOCAL | WAY_FOREIGN | WAY_LABEL | WAY_POINTER))
			return false;
	return true;
}

/* A function that another one jumps to returns in its place. */
static void mark_flag_results(struct sweep *sweep)
{
	struct ways *ways = sweep->ways;
	bool changed = false;

	array_for_each(use, &sweep->flag_uses) {
		if (follows_call(ways, use)) {
			ways_mark(ways, use->callee, WAY_FLAGS_BACK);
			changed = true;
		}
	}
	for (int depth = 0; changed && depth < MOVE_MAX; depth++) {
		changed = false;
		array_for_each(jump, &sweep->crossings) {
			if (jump->flow == FLOW_ON || !jump->from ||
			    !(ways_at(ways, jump->from->start) & WAY_FLAGS_BACK) ||
			    (ways_at(ways, jump->target) & (WAY_FLAGS_BACK | WAY_START)) !=
			            WAY_START)
				continue;
			ways_mark(ways, jump->target, WAY_FLAGS_BACK);
			changed = true;
		}
	}
}

void ways_from_code(struct ways *ways)
{
	struct sweep sweep = { .ways = ways, .memory = xcalloc(ways->mover->memory_size + 1, 1) };

	array_for_each(part, &ways->parts)
		sweep_code(&sweep, part->start, part->end, part);
	sweep_all_gaps(&sweep);
	array_for_each(crossing, &sweep.crossings)
		follow_crossing(ways, crossing);
	if (ways->mover->has_word_tables)
		read_tables(&sweep);
	mark_flag_results(&sweep);
	free(sweep.memory);
	array_free(&sweep.loops);
	array_free(&sweep.crossings);
	array_free(&sweep.references);
	array_free(&sweep.flag_uses);
}
