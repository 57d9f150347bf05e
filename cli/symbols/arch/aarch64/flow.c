/*
 * Code that was built with -fno-plt makes each call in three steps, which the compiler is free to
 * move apart and to share between calls:
 *
 *	adrp	x1, :got:puts
 *	ldr	x2, [x1, :got_lo12:puts]
 *	blr	x2
 *
 * So the page, and then the function's address, is followed along every path through the caller,
 *and through its spills. A find may be false, since the runtime compares the register with the slot
 *at each call.
 */
#include "cli/symbols/arch/aarch64/insn.h"

#define FIRST_KEPT_REGISTER 19 /* across a call */
#define FRAME_POINTER 29
#define STACK_POINTER 31
#define STEPS_PER_INSN 1024 /* damaged code could take quadratic time */

/* What can hold a value. The general registers are their own numbers. */
#define NOWHERE ZERO_REGISTER
#define IN_VECTOR(number) (32 + (number))
#define IN_FRAME(base, offset) (((base) << 20) + (uint32_t)(offset))

struct move {
	uint32_t from, to;
};

/* On arrival at the instruction @at, the value is in @holder. */
struct arrival {
	size_t at;
	uint32_t holder;
};

typedef ARRAY(struct arrival) place_array;

struct flow_visit {
	uint32_t walk;
	uint64_t holders; /* a bit for each of the walk's */
};

struct value_flow {
	const struct code *code;
	struct flow_visit *visits; /* by instruction */
	uint64_t budget;
	uint32_t walk;
	uint32_t holders[64];
	size_t holder_count;
	place_array ahead;
};

static struct move frame_move(uint32_t word, uint32_t with, uint64_t offset)
{
	uint32_t slot = IN_FRAME(RN(word), offset);

	return word & LOADS ? (struct move){ slot, with } : (struct move){ with, slot };
}

/* The copies of 64 bits that an instruction makes. Returns how many there are. */
static size_t find_moves(uint32_t word, struct move moves[2])
{
	bool in_frame = RN(word) == STACK_POINTER || RN(word) == FRAME_POINTER;
	struct move *move = moves;

	if (IS_MOV(word) || IS_CSEL(word))
		*move++ = (struct move){ RM(word), RD(word) };
	if (IS_CSEL(word))
		*move++ = (struct move){ RN(word), RD(word) };
	if (IS_FMOV_TO_VECTOR(word))
		*move++ = (struct move){ RN(word), IN_VECTOR(RD(word)) };
	if (IS_FMOV_FROM_VECTOR(word))
		*move++ = (struct move){ IN_VECTOR(RN(word)), RD(word) };
	if (in_frame && IS_LDR(word | LOADS))
		*move++ = frame_move(word, RD(word), ldr_offset(word));
	if (in_frame && IS_LDUR(word | LOADS))
		*move++ = frame_move(word, RD(word), signed_field(word, 12, 9));
	if (in_frame && IS_LDP(word | LOADS)) {
		*move++ = frame_move(word, RD(word), 8 * signed_field(word, 15, 7));
		*move++ = frame_move(word, RT2(word), 8 * signed_field(word, 15, 7) + 8);
	}
	return (size_t)(move - moves);
}

static bool is_load(uint32_t word)
{
	bool single = (word & 0x30000000) == 0x30000000,
	     literal = (word & 0x3b000000) == 0x18000000;

	return (word & 0x0e000000) == 0x08000000 &&
	       (literal || word & (single ? 3 * LOADS : LOADS));
}

/* It misses the rarer ways, such as a conversion or an address's write-back. */
static bool overwrites(uint32_t word, uint32_t holder)
{
	bool computes = (word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000;
	bool pair = (word & 0x38000000) == 0x28000000;

	if (IS_BL(word) || IS_BLR(word))
		return holder < FIRST_KEPT_REGISTER;
	if (is_load(word))
		return RD(word) == holder || (pair && RT2(word) == holder);
	return computes && !IS_CCMP(word) && RD(word) == holder;
}

static bool falls_through(uint32_t word)
{
	return !IS_B(word) && !IS_BR(word) && !IS_RET(word);
}

/* 0 if the value has been in too many places. */
static uint64_t bit_of(struct value_flow *flow, uint32_t holder)
{
	size_t index = 0;

	while (index < flow->holder_count && flow->holders[index] != holder)
		index++;
	if (index == ARRAY_SIZE(flow->holders))
		return 0;
	flow->holders[index] = holder;
	flow->holder_count = max(flow->holder_count, index + 1);
	return UINT64_C(1) << index;
}

static void go(struct value_flow *flow, size_t at, uint32_t holder)
{
	struct flow_visit *visit;
	uint64_t bit;

	if (at >= flow->code->size || holder == NOWHERE || !flow->budget)
		return;
	flow->budget--;
	visit = &flow->visits[at / INSN_SIZE];
	if (visit->walk != flow->walk)
		*visit = (struct flow_visit){ .walk = flow->walk };
	bit = bit_of(flow, holder) & ~visit->holders;
	if (bit)
		array_push(&flow->ahead, (struct arrival){ at, holder });
	visit->holders |= bit;
}

/* The table of a switch is not read: it is taken to lead wherever nothing falls through to. */
static void go_to_cases(struct value_flow *flow, uint32_t holder)
{
	flow->budget -= min(flow->budget, (uint64_t)flow->code->size / INSN_SIZE);
	for (size_t at = 0; at < flow->code->size && flow->budget; at += INSN_SIZE)
		if (!falls_through(word_at(flow->code, at)))
			go(flow, at + INSN_SIZE, holder);
}

static void step(struct value_flow *flow, struct arrival place)
{
	uint32_t word = word_at(flow->code, place.at);
	bool lost = overwrites(word, place.holder);
	struct move moves[2];

	for (size_t i = find_moves(word, moves); i--;) {
		if (moves[i].from == place.holder)
			go(flow, place.at + INSN_SIZE, moves[i].to);
		lost |= moves[i].to == place.holder;
	}
	if (lost)
		return;
	if (falls_through(word))
		go(flow, place.at + INSN_SIZE, place.holder);
	if (branch_distance(word))
		go(flow, place.at + INSN_SIZE * branch_distance(word), place.holder);
	if (IS_BR(word) && RN(word) != place.holder && RN(word) != 16 && RN(word) != 17)
		go_to_cases(flow, place.holder);
}

/* Lists the instructions that use, as an address, what the one at @from has put in its register. */
static void follow(struct value_flow *flow, size_t from, place_array *uses)
{
	uses->count = 0;
	flow->walk++;
	flow->holder_count = 0;
	go(flow, from + INSN_SIZE, RD(word_at(flow->code, from)));
	while (flow->ahead.count) {
		struct arrival place = flow->ahead.items[--flow->ahead.count];

		if (RN(word_at(flow->code, place.at)) == place.holder)
			array_push(uses, place);
		step(flow, place);
	}
}

static void follow_address(struct value_flow *flow, size_t load, const struct import *slot,
                           import_array *found)
{
	place_array uses = { 0 };

	follow(flow, load, &uses);
	array_for_each(use, &uses) {
		uint32_t word = word_at(flow->code, use->at);

		if (IS_BLR(word) || IS_BR(word))
			import_add(found, slot, flow->code->address + use->at, IMPORT_BY_REGISTER);
	}
	array_free(&uses);
}

void a64_register_branches(const struct code *code, const import_array *slots, import_array *found)
{
	size_t count = code->size / INSN_SIZE + 1;
	struct value_flow flow = { .code = code,
		                   .visits = xcalloc(count, sizeof(struct flow_visit)),
		                   .budget = STEPS_PER_INSN * (uint64_t)count };
	place_array uses = { 0 };

	for (size_t at = 0; at < code->size; at += INSN_SIZE) {
		if (!IS_ADRP(word_at(code, at)))
			continue;
		follow(&flow, at, &uses);
		array_for_each(use, &uses) {
			uint32_t word = word_at(code, use->at);
			const struct import *slot =
				import_by_slot(slots, adrp_page(code, at) + ldr_offset(word));

			if (IS_LDR(word) && slot && slot->is_address)
				follow_address(&flow, use->at, slot, found);
		}
	}
	array_free(&uses);
	array_free(&flow.ahead);
	free(flow.visits);
}
