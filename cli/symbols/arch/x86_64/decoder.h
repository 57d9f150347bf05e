/* Reading x86-64 instructions with Zydis, for the mover. */
#ifndef CLI_SYMBOLS_ARCH_X86_64_DECODER_H
#define CLI_SYMBOLS_ARCH_X86_64_DECODER_H

#include <Zydis/Zydis.h>

#include "cli/symbols/entries/mover.h"

#define ARITHMETIC_FLAGS                                                             \
	(ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | \
	 ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF)

#define KNOWN_BITS 14

struct instruction_field {
	uint8_t offset, size;
};

/* What all instructions have in common that differ only in their displacements and immediates. */
struct form {
	uint64_t key; /* the bytes before those */
	struct instruction common;
	struct instruction_field displacement, immediate;
	bool is_relative, has_constant, lowers_rsp, by_rip, by_rsp;
};

/* A decoder's memory. */
struct known_forms {
	uint8_t key_sizes[1 << 16]; /* by the first two bytes: a bit for each size of key that is
	                               known */
	struct form forms[1 << KNOWN_BITS];
};

/* As a mover's decode(). */
bool x86_read(struct code_decoder *decoder, struct instruction *instruction);

bool x86_run_zydis(const uint8_t *bytes, size_t size, ZydisDecodedInstruction *decoded);
bool x86_has_memory(const ZydisDecodedInstruction *decoded);
bool x86_is_based_on_rsp(const ZydisDecodedInstruction *decoded);

/* Whether the register with this number is the base of an operand, and neither it nor %rsp more. */
bool x86_is_only_base(const uint8_t *bytes, size_t size, unsigned number);

#endif
