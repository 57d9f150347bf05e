/*
 * Finds a few kinds of instruction in machine code, for each CPU.
 *
 * Bytes are matched first, which is quick, and code is decoded only up to a find. Where it cannot
 * be decoded the find stands: a false one costs a function its timing, a miss could break a
 * program.
 */
#ifndef CLI_SYMBOLS_SCANNER_H
#define CLI_SYMBOLS_SCANNER_H

#include "cli/symbols/frame.h"
#include "cli/symbols/imports.h"

struct code {
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
};

struct jump {
	uint64_t target;
	bool indirect;   /* the destination is read from @target */
	size_t operands; /* for is_lookalike() */
};

/* An instruction that goes to what a slot of the GOT holds. */
struct slot_branch {
	size_t offset, size;
	uint64_t slot;
};

enum site_shape {
	SITE_READY,
	SITE_SPLIT_NOPS, /* several instructions, which a thread can stop between */
	SITE_UNKNOWN,
};

struct scanner {
	/*
	 * Whether @code, which is all that @row covers, uses the return address. @whole says that
	 * the row covers the entire function.
	 */
	bool (*uses_return_address)(const struct code *code, const struct frame_row *row,
	                            bool whole);
	/* The same for @code, a whole function of @image, if it has no unwind information. */
	bool (*bare_code_uses_return_address)(const struct image *image, const struct code *code);
	/* Finds the next jump that leaves @code, from @at on, and moves @at past its start. */
	bool (*next_jump)(const struct code *code, size_t *at, struct jump *jump);
	/*
	 * Whether what looks like an opcode before the offset @operands is part of something else.
	 * @decoded starts at 0 and keeps the place, so ask in order. NULL if that cannot happen.
	 */
	bool (*is_lookalike)(const struct code *code, size_t *decoded, size_t operands);
	/* The size of the PLT entry that @code starts with; never 0. */
	size_t (*plt_entry_size)(const struct code *code);
	/* What the site that @code starts with holds. */
	enum site_shape (*site_shape)(const struct code *code);
	/* As next_jump(), for the branches that the runtime can divert. @code is part of @image. */
	bool (*next_slot_branch)(const struct image *image, const struct code *code, size_t *at,
	                         struct slot_branch *branch);
	/* Appends the branches through a register that has been loaded from one of @slots. */
	void (*register_branches)(const struct code *code, const import_array *slots,
	                          import_array *found);
	/* 0 if it is unknown. */
	size_t (*instruction_size)(const uint8_t *bytes, size_t size);
	size_t site_size;
	uint32_t jump_relocation, address_relocation; /* the types that fill those slots */
};

extern const struct scanner scanner_x86_64, scanner_aarch64;

/* NULL for another CPU. */
const struct scanner *scanner_by_machine(unsigned machine);

#endif
