/* Writing a recipe's program: its steps, the fields that it fills, and what it has on its stack. */
#ifndef CLI_SYMBOLS_VALUES_CODE_H
#define CLI_SYMBOLS_VALUES_CODE_H

#include "cli/symbols/values/signature.h"

struct field {
	char *name; /* owned; may be NULL */
	enum trace_type type;
	uint32_t size;
	uint32_t enumeration, whole, argument; /* as in struct trace_field_def */
	struct type source;                    /* an enum's, until @enumeration has been set */
};

typedef ARRAY(struct field) field_array;

/* Zero it and set the site. */
struct bytecode {
	uint64_t site;  /* as the file has its address */
	bool for_entry; /* it runs at the exit, and the registers that it names are the entry's */
	ARRAY(uint64_t) steps;
	field_array fields;
};

void code_add(struct bytecode *code, enum step_op op, unsigned size, int64_t operand);
void code_constant(struct bytecode *code, uint64_t number);
/* Pushes the address of a copy of @text, with a null byte after it. */
void code_literal(struct bytecode *code, const char *text, size_t length);
/* Moves the steps from @from on back to @to. */
void code_move(struct bytecode *code, size_t from, size_t to);
/* Forgets all but so many steps and fields. */
void code_cut(struct bytecode *code, size_t steps, size_t fields);
bool code_uses(const struct bytecode *code, enum step_op op);
/* The most words that it has on the stack at once. */
unsigned code_depth(const struct bytecode *code);
/* Whether the machine has room for it. */
bool code_fits(const struct bytecode *code);
void code_free(struct bytecode *code);

enum storage {
	IN_PLACE,  /* nothing is on the stack yet */
	IN_MEMORY, /* its address is, less its offset */
	IN_WORD,   /* it is itself, extended to 64 bits */
	IN_TEXT,   /* an address and a length are */
};

/* A value, as far as the steps so far have got it. */
struct operand {
	struct type type;
	enum storage storage;
	struct value_place place;  /* for IN_PLACE */
	struct member_position at; /* within that, or from the address */
	bool terminated;           /* for IN_TEXT */
};

/* Of an argument, a result or a global, whose place is known. */
struct operand operand_at(struct bytecode *code, struct type type, const struct value_place *place);

/* A part of @whole, which is IN_PLACE or IN_MEMORY. It takes over the address. */
struct operand operand_part(const struct operand *whole, struct type type,
                            struct member_position at);

/*
 * Brings a scalar, a pointer or a reference IN_WORD; an array in memory becomes a pointer. False,
 * with no steps added, for anything else and for what lies in no known register.
 */
bool operand_load(struct bytecode *code, struct operand *operand);
/* From IN_MEMORY to a pointer IN_WORD, and back. */
void operand_take_address(struct bytecode *code, struct operand *operand);
void operand_follow(struct operand *operand);

/* Cuts the top word down to @type, which is an integer's. */
void code_narrow(struct bytecode *code, struct type *type);

#endif
