/* What the code of a function shows of the variants of the convention that DWARF does not mark. */
#include "cli/symbols/arch/x86_64/decoder.h"
#include "cli/symbols/convention.h"

#define BIT(name) (1U << (ZYDIS_REGISTER_##name - ZYDIS_REGISTER_RAX))

static unsigned bit_of(ZydisRegister name)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
	               ? 1U << (whole - ZYDIS_REGISTER_RAX)
	               : 0;
}

static unsigned registers_in(const ZydisDecodedInstruction *decoded,
                             const ZydisDecodedOperand *operands)
{
	unsigned bits = 0;

	if (decoded->mnemonic == ZYDIS_MNEMONIC_NOP)
		return 0;
	for (const ZydisDecodedOperand *at = operands; at < operands + decoded->operand_count; at++)
		if (at->type == ZYDIS_OPERAND_TYPE_REGISTER)
			bits |= bit_of(at->reg.value);
		else if (at->type == ZYDIS_OPERAND_TYPE_MEMORY)
			bits |= bit_of(at->mem.base) | bit_of(at->mem.index);
	return bits;
}

static bool may_save(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands)
{
	return decoded->mnemonic == ZYDIS_MNEMONIC_PUSH ||
	       (decoded->mnemonic == ZYDIS_MNEMONIC_MOV &&
	        operands->type == ZYDIS_OPERAND_TYPE_MEMORY && operands->size == 64 &&
	        bit_of(operands->mem.base) & (BIT(RSP) | BIT(RBP)));
}

/*
 * An ms_abi function keeps rdi and rsi for its caller, returns a struct or its address in rax, and
 * is given that address in rcx. The code is followed as far as it goes straight on, with no call.
 */
bool ms_abi_is_refuted(const uint8_t *code, size_t size, uint64_t struct_size)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;
	unsigned used = 0;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (size_t at = 0; ZYAN_SUCCESS(
		     ZydisDecoderDecodeFull(&decoder, code + at, size - at, &decoded, operands));
	     at += decoded.length) {
		unsigned first_used = registers_in(&decoded, operands) & ~used;

		if (first_used & (BIT(RDI) | BIT(RSI)) && !may_save(&decoded, operands))
			return true;
		used |= first_used;
		if (decoded.meta.category == ZYDIS_CATEGORY_RET)
			return struct_size > 1 &&
			       !(used & (ms_abi_returns_in_rax(struct_size) ? BIT(RAX) : BIT(RCX)));
		if (decoded.meta.category == ZYDIS_CATEGORY_CALL ||
		    decoded.meta.category == ZYDIS_CATEGORY_UNCOND_BR ||
		    decoded.mnemonic == ZYDIS_MNEMONIC_UD2)
			break;
	}
	return false;
}

bool quads_are_refuted(const uint8_t *code, size_t size)
{
	ZydisDecodedInstruction decoded;

	for (size_t at = 0; x86_run_zydis(code + at, size - at, &decoded); at += decoded.length)
		if (decoded.meta.isa_ext == ZYDIS_ISA_EXT_X87)
			return true;
	return false;
}
