/* The arena may be blanked or scribbled on at any time, so each step is read once and checked. */
#include "record/machine.h"

#include "arch_values.h"
#include "common/macros.h"
#include "record/peek.h"

#define MAX_COMPARED 4096U

struct machine_cell {
	uint64_t word;
	unsigned missing; /* PEEK_* */
};

struct machine {
	const struct moment *moment;
	struct payload_draft *payload;
	struct peeker peeker;
	unsigned depth, room;
	uint64_t *words;
	uint8_t missing[RECIPE_STACK];
};

static const struct machine_cell absent = { 0, PEEK_ABSENT }, unreadable = { 0, PEEK_UNREADABLE };

static struct machine_cell known(uint64_t word)
{
	return (struct machine_cell){ word, 0 };
}

static void push(struct machine *machine, struct machine_cell cell)
{
	if (machine->depth == machine->room)
		return;
	machine->words[machine->depth] = cell.word;
	machine->missing[machine->depth++] = (uint8_t)cell.missing;
}

static struct machine_cell cell_at(const struct machine *machine, uint64_t depth)
{
	uint64_t at = machine->depth - 1 - depth;

	return depth < machine->depth
	               ? (struct machine_cell){ machine->words[at], machine->missing[at] }
	               : absent;
}

static struct machine_cell pop(struct machine *machine)
{
	struct machine_cell top = cell_at(machine, 0);

	machine->depth -= machine->depth > 0;
	return top;
}

static void drop(struct machine *machine, uint64_t depth)
{
	if (depth >= machine->depth)
		return;
	for (uint64_t at = machine->depth - depth; at < machine->depth; at++) {
		machine->words[at - 1] = machine->words[at];
		machine->missing[at - 1] = machine->missing[at];
	}
	machine->depth--;
}

static struct machine_cell general(const struct arch_registers *registers, uint64_t number)
{
	return registers ? known(arch_general_register(registers, (uint32_t)number)) : absent;
}

static struct machine_cell fetch(const struct machine *machine, uint64_t step)
{
	const struct moment *moment = machine->moment;
	uint64_t operand = (uint64_t)step_operand(step);

	switch (step_op(step)) {
	case STEP_CONSTANT:
		return known(operand);
	case STEP_GENERAL:
		return general(moment->registers, operand);
	case STEP_ENTERED:
		return general(moment->entered, operand);
	case STEP_VECTOR:
		return moment->vectors ? known(arch_vector_register((uint32_t)operand)) : absent;
	case STEP_STACK:
		return moment->sp ? known(moment->sp + operand) : absent;
	case STEP_SITE:
		return moment->site ? known(moment->site + operand) : absent;
	case STEP_COPY:
		return cell_at(machine, operand);
	default:
		return absent;
	}
}

/* The library has no floating point. What is not a number has no place in the order. */
static struct machine_cell in_order(uint64_t bits, bool wide)
{
	uint64_t sign = UINT64_C(1) << (wide ? 63 : 31), magnitude = bits & (sign - 1);

	if (magnitude > (wide ? UINT64_C(0x7ff) << 52 : UINT64_C(0xff) << 23))
		return unreadable;
	return known(bits & sign ? -magnitude : magnitude);
}

static struct machine_cell unary(struct machine *machine, uint64_t step, struct machine_cell top)
{
	uint64_t operand = (uint64_t)step_operand(step), word = 0;
	unsigned size = step_size(step), spare = -size % 64, missing;

	if (top.missing)
		return top;
	switch (step_op(step)) {
	case STEP_LOAD:
		missing = peek(&machine->peeker, &word, top.word + operand, min(size, 8U));
		return (struct machine_cell){ word, missing };
	case STEP_UNSIGNED:
		return known(top.word >> operand % 64 << spare >> spare);
	case STEP_SIGNED:
		return known((uint64_t)((int64_t)(top.word >> operand % 64 << spare) >> spare));
	default:
		return in_order(top.word, size == sizeof(uint64_t));
	}
}

static struct machine_cell divide(uint64_t a, uint64_t b, bool is_signed, bool remainder)
{
	uint64_t quotient;

	if (!b)
		return unreadable;
	if (!is_signed)
		quotient = a / b;
	else
		quotient = b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
	return known(remainder ? a - quotient * b : quotient);
}

static enum relation relate(uint64_t a, uint64_t b, bool is_signed)
{
	if (a == b)
		return RELATION_EQUAL;
	return (is_signed ? (int64_t)a < (int64_t)b : a < b) ? RELATION_LESS : RELATION_GREATER;
}

static struct machine_cell calculate(uint64_t step, uint64_t a, uint64_t b)
{
	bool is_signed = step_size(step);

	switch (step_op(step)) {
	case STEP_ADD:
		return known(a + b);
	case STEP_SUBTRACT:
		return known(a - b);
	case STEP_MULTIPLY:
		return known(a * b);
	case STEP_AND:
		return known(a & b);
	case STEP_OR:
		return known(a | b);
	case STEP_XOR:
		return known(a ^ b);
	case STEP_LEFT:
		return b < 64 ? known(a << b) : unreadable;
	case STEP_RIGHT:
		return b < 64 ? known(is_signed ? (uint64_t)((int64_t)a >> b) : a >> b)
		              : unreadable;
	case STEP_RELATE:
		return known((relate(a, b, is_signed) & step_operand(step)) != 0);
	default:
		return divide(a, b, is_signed, step_op(step) == STEP_REMAINDER);
	}
}

static struct machine_cell binary(struct machine *machine, uint64_t step)
{
	struct machine_cell b = pop(machine), a = pop(machine);
	unsigned missing = a.missing | b.missing;
	bool deciding = step_op(step) == STEP_EITHER;

	if (step_op(step) < STEP_BOTH)
		return missing ? (struct machine_cell){ 0, missing }
		               : calculate(step, a.word, b.word);
	if ((!a.missing && !!a.word == deciding) || (!b.missing && !!b.word == deciding))
		return known(deciding);
	return (struct machine_cell){ !deciding, missing };
}

static struct machine_cell choose(struct machine *machine)
{
	struct machine_cell no = pop(machine), yes = pop(machine), condition = pop(machine);

	return condition.missing ? condition : condition.word ? yes : no;
}

/* Adds to @missing. */
static struct text pop_text(struct machine *machine, bool terminated, unsigned *missing)
{
	struct machine_cell length = pop(machine), address = pop(machine);

	*missing |= address.missing | length.missing;
	return (struct text){ address.word, length.word, terminated };
}

/* -1 past its end, and -2 for a null pointer. */
static int byte_at(struct peeker *peeker, struct text text, uint64_t at, unsigned *missing)
{
	uint8_t byte = 0;

	if (text.terminated && !text.address)
		return -2;
	if (at >= text.length)
		return -1;
	*missing |= peek(peeker, &byte, text.address + at, 1);
	return text.terminated && !byte ? -1 : byte;
}

/* Out of line, so that its frame does not lie under the other steps. */
static __attribute__((noinline)) struct machine_cell compare(struct machine *machine,
                                                             unsigned kinds)
{
	unsigned missing = 0;
	struct text b = pop_text(machine, kinds & 1, &missing);
	struct text a = pop_text(machine, kinds & 2, &missing);

	for (uint64_t at = 0; at < MAX_COMPARED && !missing; at++) {
		int left = byte_at(&machine->peeker, a, at, &missing);
		int right = byte_at(&machine->peeker, b, at, &missing);

		if (left != right || left < 0)
			return (struct machine_cell){ (uint64_t)((left > right) - (left < right)),
				                      missing };
	}
	return (struct machine_cell){ 0, missing ?: PEEK_UNREADABLE };
}

static void put(struct payload_draft *payload, struct machine_cell cell)
{
	if (payload->filled == payload->count)
		return;
	if (cell.missing)
		*(cell.missing & PEEK_ABSENT ? &payload->missing.absent
		                             : &payload->missing.unreadable) |= 1U
		                                                                << payload->filled;
	payload->words[payload->filled++] = cell.missing ? 0 : cell.word;
}

static bool is_printable(const char *text, size_t length)
{
	unsigned following = 0; /* bytes that the character still needs, in UTF-8 */

	for (size_t i = 0; i < length; i++) {
		uint8_t byte = (uint8_t)text[i];

		if (following ? byte >> 6 != 2 : byte >= 0x7f && (byte < 0xc2 || byte > 0xf4))
			return false;
		if (byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r')
			return false;
		following = following ? following - 1U
		                      : (unsigned)(byte >= 0xc2) + (byte >= 0xe0) + (byte >= 0xf0);
	}
	return length;
}

static void put_text(struct machine *machine, enum text_kind kind)
{
	struct machine_cell copied = { 0 };
	struct text text = pop_text(machine, kind != TEXT_COUNTED, &copied.missing);
	struct machine_cell address = { text.address, copied.missing };
	struct payload_draft *payload = machine->payload;
	size_t room = min((size_t)(payload->text_end - payload->text), (size_t)RECIPE_MAX_TEXT);
	size_t length = 0;

	if (payload->filled == payload->count)
		return;
	/* A read that failed has a negative length. */
	if (!copied.missing && !text.terminated && (int64_t)text.length < 0)
		copied = absent;
	if (!copied.missing)
		copied.missing =
			peek_text(&machine->peeker, payload->text, room, &text, &copied.word);
	if (!copied.missing && copied.word != TRACE_STRING_NULL)
		length = copied.word & (TRACE_STRING_CUT - 1);
	if (kind == TEXT_OR_ADDRESS && !is_printable(payload->text, length)) {
		put(payload, absent);
		put(payload, copied.missing & PEEK_ABSENT ? absent : address);
		return;
	}
	payload->text += length;
	put(payload, copied);
	if (kind == TEXT_OR_ADDRESS)
		put(payload, absent);
}

static void perform(struct machine *machine, uint64_t step)
{
	enum step_op op = step_op(step);

	if (op <= STEP_COPY)
		push(machine, fetch(machine, step));
	else if (op <= STEP_ORDER)
		push(machine, unary(machine, step, pop(machine)));
	else if (op <= STEP_EITHER)
		push(machine, binary(machine, step));
	else if (op == STEP_CHOOSE)
		push(machine, choose(machine));
	else if (op == STEP_COMPARE)
		push(machine, compare(machine, step_size(step)));
	else if (op == STEP_DROP)
		drop(machine, (uint64_t)step_operand(step));
	else if (op == STEP_NUMBER && machine->payload)
		put(machine->payload, pop(machine));
	else if (op == STEP_TEXT && machine->payload)
		put_text(machine, step_size(step));
}

static void perform_all(struct machine *machine, const volatile uint64_t *steps, size_t count)
{
	for (const volatile uint64_t *end = steps + count; steps < end;) {
		uint64_t step = *steps++;

		if (step_op(step) != STEP_LITERAL) {
			perform(machine, step);
			continue;
		}
		push(machine, known((uintptr_t)steps));
		steps += min((uint64_t)step_operand(step), (uint64_t)(end - steps));
	}
}

bool machine_run(const volatile uint64_t *steps, const struct recipe_program *program,
                 const struct moment *moment, struct payload_draft *payload, uint64_t *start)
{
	unsigned room = min((unsigned)program->depth, RECIPE_STACK);
	uint64_t words[room + 1 +
	               (program->loads ? PEEK_LINES * sizeof(struct peek_line) / sizeof(uint64_t)
	                               : 0)];
	struct machine machine;
	struct machine_cell top;

	machine.moment = moment;
	machine.payload = payload;
	machine.words = words;
	machine.room = room;
	machine.depth = 0;
	peeker_init(&machine.peeker, moment->sp, moment->rationed,
	            program->loads ? (struct peek_line *)&words[room] : NULL);
	perform_all(&machine, steps, program->steps);
	*start = peeker_finish(&machine.peeker);
	top = pop(&machine);
	return !top.missing && top.word;
}
