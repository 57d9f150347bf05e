#include "arch_insn.h"
#include "arch_text.h"
#include "common/arch/x86_64/decode.h"

#define OPCODE_RETURN 0xc3

size_t arch_insn_length(const uint8_t *code, size_t size)
{
	struct insn insn;

	return x86_decode(&insn, code, size) ? insn.length : 0;
}

bool arch_is_one_insn(const uint8_t *code, size_t size)
{
	size_t length = arch_insn_length(code, size);

	if (length &&
	    (code[0] == X86_JUMP || code[0] == X86_SHORT_JUMP || code[0] == OPCODE_RETURN))
		while (length < size && code[length] == X86_INT3)
			length++;
	return length && length == size;
}

bool arch_has_breakpoint(const uint8_t *code, size_t size)
{
	for (size_t at = 0, length = 1; at < size && length; at += length) {
		if (arch_is_breakpoint(code + at))
			return true;
		length = arch_insn_length(code + at, size - at);
	}
	return false;
}

/* An assembler uses rel8 only within a section, so those branches stay inside and need nothing. */
bool arch_relocate(uint8_t *code, size_t size, const void *from, const void *to)
{
	struct insn insn;

	for (size_t at = 0; at < size; at += insn.length) {
		if (!x86_decode(&insn, code + at, size - at))
			return false;
		if (!insn.relative)
			continue;

		x86_displacement *field = (x86_displacement *)(code + at + insn.relative);
		intptr_t target = (intptr_t)(at + insn.length) + *field;
		intptr_t moved = *field + ((intptr_t)from - (intptr_t)to);

		if (target >= 0 && target <= (intptr_t)size)
			continue;
		if (moved != (int32_t)moved)
			return false;
		*field = (int32_t)moved;
	}
	return true;
}
