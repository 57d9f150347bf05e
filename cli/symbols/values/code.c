#include "cli/symbols/values/code.h"

#include <string.h>

#define WORD_BITS 64

void code_add(struct bytecode *code, enum step_op op, unsigned size, int64_t operand)
{
	array_push(&code->steps, step_make(op, size, operand));
}

void code_constant(struct bytecode *code, uint64_t number)
{
	if (step_operand(step_make(STEP_CONSTANT, 0, (int64_t)number)) == (int64_t)number) {
		code_add(code, STEP_CONSTANT, 0, (int64_t)number);
		return;
	}
	code_add(code, STEP_CONSTANT, 0, (int64_t)(number >> 32));
	code_add(code, STEP_CONSTANT, 0, 32);
	code_add(code, STEP_LEFT, 0, 0);
	code_add(code, STEP_CONSTANT, 0, (uint32_t)number);
	code_add(code, STEP_OR, 0, 0);
}

void code_literal(struct bytecode *code, const char *text, size_t length)
{
	code_add(code, STEP_LITERAL, 0, (int64_t)(length / sizeof(uint64_t) + 1));
	for (size_t at = 0; at <= length; at += sizeof(uint64_t))
		memcpy(array_push(&code->steps, 0), text + at, min(length - at, sizeof(uint64_t)));
}

void code_move(struct bytecode *code, size_t from, size_t to)
{
	for (uint64_t *steps = code->steps.items; from < code->steps.count; from++, to++) {
		uint64_t moved = steps[from];

		memmove(&steps[to + 1], &steps[to], (from - to) * sizeof(*steps));
		steps[to] = moved;
	}
}

void code_cut(struct bytecode *code, size_t steps, size_t fields)
{
	code->steps.count = steps;
	while (code->fields.count > fields)
		free(code->fields.items[--code->fields.count].name);
}

static size_t next_step(const struct bytecode *code, size_t at)
{
	uint64_t step = code->steps.items[at];

	return at + 1 + (step_op(step) == STEP_LITERAL ? (size_t)step_operand(step) : 0);
}

bool code_uses(const struct bytecode *code, enum step_op op)
{
	for (size_t at = 0; at < code->steps.count; at = next_step(code, at))
		if (step_op(code->steps.items[at]) == op)
			return true;
	return false;
}

static int growth(enum step_op op)
{
	if (op <= STEP_ORDER)
		return op <= STEP_COPY;
	return op == STEP_COMPARE ? -3 : op == STEP_CHOOSE || op == STEP_TEXT ? -2 : -1;
}

unsigned code_depth(const struct bytecode *code)
{
	int depth = 0, most = 0;

	for (size_t at = 0; at < code->steps.count; at = next_step(code, at)) {
		depth += growth(step_op(code->steps.items[at]));
		most = max(most, depth);
	}
	return (unsigned)most;
}

bool code_fits(const struct bytecode *code)
{
	return code_depth(code) <= RECIPE_STACK && code->steps.count <= RECIPE_MAX_STEPS &&
	       code->fields.count <= TRACE_MAX_FIELDS;
}

void code_free(struct bytecode *code)
{
	code_cut(code, 0, 0);
	array_free(&code->steps);
	array_free(&code->fields);
}

static void push_part(struct bytecode *code, const struct value_part *part)
{
	if (part->source == STEP_CONSTANT)
		code_constant(code, (uint64_t)part->where);
	else if (part->source == STEP_SITE)
		code_add(code, STEP_SITE, 0, (int64_t)((uint64_t)part->where - code->site));
	else if (code->for_entry)
		code_add(code, part->source == STEP_GENERAL ? STEP_ENTERED : STEP_MISSING, 0,
		         part->where);
	else
		code_add(code, part->source, 0, part->where);
}

struct operand operand_at(struct bytecode *code, struct type type, const struct value_place *place)
{
	if (!place->loads)
		return (struct operand){ .type = type, .storage = IN_PLACE, .place = *place };
	push_part(code, place->parts);
	for (unsigned i = 1; i < place->loads; i++)
		code_add(code, STEP_LOAD, POINTER_SIZE, 0);
	return (struct operand){ .type = type, .storage = IN_MEMORY };
}

struct operand operand_part(const struct operand *whole, struct type type,
                            struct member_position at)
{
	struct operand part = *whole;

	part.type = type;
	part.at = at;
	part.at.offset += whole->at.offset;
	return part;
}

static void narrow(struct bytecode *code, struct type *type, uint64_t bit, uint64_t bits)
{
	if (bits < WORD_BITS)
		code_add(code, type_is_signed(type) ? STEP_SIGNED : STEP_UNSIGNED, (unsigned)bits,
		         (int64_t)bit);
}

void code_narrow(struct bytecode *code, struct type *type)
{
	narrow(code, type, 0, 8 * type_size(type));
}

static bool load_from_place(struct bytecode *code, struct operand *operand, uint64_t bits)
{
	const struct value_place *place = &operand->place;

	for (const struct value_part *part = place->parts; part < place->parts + place->count;
	     part++) {
		uint64_t offset = operand->at.offset - part->offset;
		uint64_t bit = 8 * offset + operand->at.bit;

		if (offset >= part->size || bit + bits > min(8 * part->size, (uint32_t)WORD_BITS))
			continue;
		push_part(code, part);
		narrow(code, &operand->type, bit, bits);
		return true;
	}
	return false;
}

static bool load_from_memory(struct bytecode *code, struct operand *operand, uint64_t bits)
{
	if (operand->at.bit + bits > WORD_BITS)
		return false;
	code_add(code, STEP_LOAD, (unsigned)(operand->at.bit + bits + 7) / 8,
	         (int64_t)operand->at.offset);
	narrow(code, &operand->type, operand->at.bit, bits);
	return true;
}

bool operand_load(struct bytecode *code, struct operand *operand)
{
	enum type_kind kind = type_kind(&operand->type);
	uint64_t bits = operand->at.bits ?: 8 * type_size(&operand->type);

	if (operand->storage == IN_WORD || operand->storage == IN_TEXT)
		return operand->storage == IN_WORD;
	if (kind == TYPE_ARRAY && operand->storage == IN_MEMORY) {
		operand->type = type_target(&operand->type);
		operand_take_address(code, operand);
		return true;
	}
	if ((kind != TYPE_SCALAR && kind != TYPE_POINTER && kind != TYPE_REFERENCE) ||
	    !(operand->storage == IN_PLACE ? load_from_place : load_from_memory)(code, operand,
	                                                                         bits))
		return false;
	/* In C, so narrow a bit-field is an int, whatever it was declared as. */
	if (operand->at.bits && bits < 8 * sizeof(int) &&
	    type_shown(&operand->type) == TRACE_TYPE_UNSIGNED)
		operand->type = type_builtin(TRACE_TYPE_SIGNED, sizeof(int));
	*operand = (struct operand){ .type = operand->type, .storage = IN_WORD };
	return true;
}

void operand_take_address(struct bytecode *code, struct operand *operand)
{
	if (operand->at.offset) {
		code_constant(code, operand->at.offset);
		code_add(code, STEP_ADD, 0, 0);
	}
	*operand = (struct operand){ .type = type_pointer_to(operand->type), .storage = IN_WORD };
}

void operand_follow(struct operand *operand)
{
	*operand = (struct operand){ .type = type_target(&operand->type), .storage = IN_MEMORY };
}
