#include "common/arch/x86_64/return_slot.h"

#include "common/arch/x86_64/decode.h"
#include "common/macros.h"

#define WORD 8
#define MODRM_REG 0x38
#define SIB_RSP 0x24
#define JUMPS_AHEAD 32
#define COLD_REACH 1024UL /* how much of the code that a function jumps to is read */

static int32_t read_signed(const uint8_t *bytes, size_t width)
{
	uint32_t value = 0;

	if (width == 1)
		return (int32_t)(bytes[0] ^ 0x80) - 0x80;
	while (width--)
		value = value << 8 | bytes[width];
	return (int32_t)value;
}

/* Whether the @size bytes at @modrm can be an operand that lies in the word @offset above its base.
 */
static inline bool names_slot(const uint8_t *modrm, size_t size, bool on_rsp, int64_t offset)
{
	size_t mode = modrm[0] >> 6, head = on_rsp ? 2 : 1, width = mode == 2 ? 4 : mode;

	if ((modrm[0] & 7) != (on_rsp ? 4 : 5) || mode == 3 || size < head + width ||
	    (on_rsp ? modrm[1] != SIB_RSP : mode == 0))
		return false;
	return (uint64_t)(read_signed(modrm + head, width) - offset) < WORD;
}

/* The opcode if it is one byte long, else 0x100 plus its last byte. */
static unsigned opcode_of(const struct insn *insn)
{
	const uint8_t *last = insn->code + insn->operands - 1;

	for (const uint8_t *byte = insn->code; byte < last; byte++)
		if (*byte == 0x0f || *byte == 0xc4 || *byte == 0xc5 || *byte == 0x62)
			return 0x100U | *last;
	return *last;
}

static unsigned register_field(const struct insn *insn)
{
	return (insn->code[insn->operands] & MODRM_REG) >> 3;
}

/* Fences, stack probes and some hardening change the word by nothing. Retpolines overwrite it. */
static bool learns_operand(const struct insn *insn)
{
	switch (opcode_of(insn)) {
	case 0x80 ... 0x83:
		return register_field(insn) == 7; /* cmp */
	case 0xf7:
		return register_field(insn) != 2; /* not */
	case 0x88 ... 0x89:                       /* mov */
	case 0xc6 ... 0xc7:
	case 0x8d:  /* lea */
	case 0xc1:  /* shifts */
	case 0x111: /* stores of vectors, which clang's unwind information lags behind */
	case 0x129:
	case 0x17f:
		return false;
	default:
		return true;
	}
}

static bool reads_slot(const struct insn *insn, bool on_rsp, int64_t offset)
{
	return insn->has_modrm && !insn->high_base && !(on_rsp && insn->high_index) &&
	       names_slot(insn->code + insn->operands, insn->length - insn->operands, on_rsp,
	                  offset) &&
	       learns_operand(insn);
}

bool return_slot_is_read(const uint8_t *code, size_t size, bool on_rsp, int32_t offset)
{
	struct insn insn;
	size_t decoded = 0;

	for (size_t at = 1; at < size; at++) {
		if (!names_slot(code + at, size - at, on_rsp, offset))
			continue;
		for (; decoded < at; decoded += insn.length)
			if (!x86_decode(&insn, code + decoded, size - decoded) ||
			    reads_slot(&insn, on_rsp, offset))
				return true;
	}
	return false;
}

/* What is known of the stack before an instruction. */
struct stack_state {
	int32_t depth;   /* from rsp up to the return address */
	bool pushed_rbp; /* and nothing since */
	bool framed;     /* the address, or a copy, lies just above what rbp points to */
};

static bool is_code(const struct insn *insn, const char *start)
{
	for (size_t i = 0; start[i]; i++)
		if (i == insn->length || insn->code[i] != (uint8_t)start[i])
			return false;
	return true;
}

/* How far the instruction lowers rsp, if that is a constant. */
static int64_t growth(const struct insn *insn)
{
	unsigned opcode = opcode_of(insn);

	if ((opcode >= 0x50 && opcode <= 0x57) || opcode == 0x68 || opcode == 0x6a ||
	    opcode == 0x9c || (opcode == 0xff && register_field(insn) == 6))
		return WORD;
	if ((opcode >= 0x58 && opcode <= 0x5f) || opcode == 0x8f || opcode == 0x9d)
		return -WORD;
	if (is_code(insn, "\x48\x83\xec") || is_code(insn, "\x48\x81\xec")) /* sub */
		return read_signed(insn->code + 3, insn->length - 3);
	if (is_code(insn, "\x48\x83\xc4") || is_code(insn, "\x48\x81\xc4")) /* add */
		return -(int64_t)read_signed(insn->code + 3, insn->length - 3);
	if (is_code(insn, "\x48\x8d\x64\x24") || is_code(insn, "\x48\x8d\xa4\x24")) /* lea */
		return -(int64_t)read_signed(insn->code + 4, insn->length - 4);
	return 0;
}

static void step(struct stack_state *stack, const struct insn *insn)
{
	int64_t grown = growth(insn);

	stack->depth = (int32_t)(stack->depth + grown);
	if (grown)
		stack->pushed_rbp = is_code(insn, "\x55");
	if (stack->pushed_rbp && is_code(insn, "\x48\x89\xe5")) /* mov %rsp, %rbp */
		stack->framed = true;
	else if (stack->framed && (is_code(insn, "\x5d") || is_code(insn, "\xc9"))) /* pop, leave */
		*stack = (struct stack_state){ 0 };
}

static bool is_direct_jump(const struct insn *insn)
{
	unsigned opcode = opcode_of(insn);

	return opcode == 0xe9 || opcode == 0xeb || (opcode & ~0xfU) == 0x70 ||
	       ((opcode & ~0xfU) == 0x180 && !insn->has_modrm);
}

static bool is_indirect(const struct insn *insn, unsigned field)
{
	return opcode_of(insn) == 0xff && register_field(insn) == field;
}

static bool falls_through(const struct insn *insn)
{
	unsigned opcode = opcode_of(insn);

	return opcode != 0xc3 && opcode != 0xe9 && opcode != 0xeb && !is_indirect(insn, 4) &&
	       !is_code(insn, "\x0f\x0b"); /* ud2 */
}

/*
 * One pass through code in order of address. Code that a forward jump reaches has that jump's
 * stack. What else follows a jump, such as a case of a switch, has the stack of the function's
 * body.
 */
struct code_walk {
	const uint8_t *text;
	size_t text_size, start, end;
	bool was_jumped_to; /* so its end is not known, and its own jumps are not followed out */
	size_t farthest;    /* of the places ahead that it jumps to */
	struct stack_state body;
	struct {
		size_t to;
		struct stack_state stack;
	} ahead[JUMPS_AHEAD];
};

static bool walk_finds_read(struct code_walk *walk, struct stack_state stack);

/* With no room left, the place gets the stack of the body. */
static void note_jump_ahead(struct code_walk *walk, size_t from, size_t to,
                            struct stack_state stack)
{
	walk->farthest = max(walk->farthest, to);
	for (size_t i = 0; i < JUMPS_AHEAD; i++) {
		if (walk->ahead[i].to < from || walk->ahead[i].to == to) {
			walk->ahead[i].to = to;
			walk->ahead[i].stack = stack;
			return;
		}
	}
}

static void arrive(const struct code_walk *walk, size_t at, struct stack_state *stack)
{
	for (size_t i = 0; at && at <= walk->farthest && i < JUMPS_AHEAD; i++)
		if (walk->ahead[i].to == at)
			*stack = walk->ahead[i].stack;
}

static void start_walk(struct code_walk *walk, const uint8_t *text, size_t text_size, size_t start,
                       size_t end)
{
	walk->text = text;
	walk->text_size = text_size;
	walk->start = start;
	walk->end = min(end, text_size);
	walk->was_jumped_to = false;
	walk->farthest = 0;
	for (size_t i = 0; i < JUMPS_AHEAD; i++)
		walk->ahead[i].to = 0;
}

/* Notes where the jump that ends at @from goes. Returns true if code outside reads the address. */
static bool follow(struct code_walk *walk, const struct insn *insn, size_t from,
                   struct stack_state stack)
{
	size_t to = from +
	            (size_t)read_signed(insn->code + insn->operands, insn->length - insn->operands);
	struct code_walk outside;

	if (to >= from && to < walk->end)
		note_jump_ahead(walk, from, to, stack);
	if (walk->was_jumped_to || (to >= walk->start && to < walk->end) || to >= walk->text_size)
		return false;
	start_walk(&outside, walk->text, walk->text_size, to, to + COLD_REACH);
	outside.was_jumped_to = true;
	return walk_finds_read(&outside, stack);
}

/* A call may have arguments on the stack, so it tells the body's depth only if nothing else has. */
static bool is_in_body(const struct code_walk *walk, const struct insn *insn)
{
	if (opcode_of(insn) == 0xe8 || is_indirect(insn, 2))
		return walk->body.depth <= 0;
	return is_direct_jump(insn) || is_indirect(insn, 4);
}

static bool walk_finds_read(struct code_walk *walk, struct stack_state stack)
{
	struct insn insn;

	walk->body = stack;
	for (size_t at = walk->start; x86_decode(&insn, walk->text + at, walk->end - at);) {
		arrive(walk, at, &stack);
		at += insn.length;
		if (reads_slot(&insn, !stack.framed, stack.framed ? WORD : stack.depth))
			return true;
		step(&stack, &insn);
		if (is_direct_jump(&insn) && follow(walk, &insn, at, stack))
			return true;
		if (stack.depth > 0 && is_in_body(walk, &insn))
			walk->body = stack;
		if (falls_through(&insn))
			continue;
		if (walk->was_jumped_to && at > walk->farthest)
			break;
		stack = walk->body;
	}
	return false;
}

bool return_slot_is_read_by(const uint8_t *text, size_t text_size, size_t start, size_t end)
{
	struct code_walk walk;

	start_walk(&walk, text, text_size, start, end);
	return start < walk.end && walk_finds_read(&walk, (struct stack_state){ 0 });
}
