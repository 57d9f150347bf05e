#include "cli/symbols/arch/x86_64/decoder.h"

#include <string.h>

#define RSP 4

static ZydisDecoder zydis;

__attribute__((constructor)) static void start_zydis(void)
{
	ZydisDecoderInit(&zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
}

bool x86_run_zydis(const uint8_t *bytes, size_t size, ZydisDecodedInstruction *decoded)
{
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&zydis, NULL, bytes, size, decoded));
}

bool x86_has_memory(const ZydisDecodedInstruction *decoded)
{
	return decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM && decoded->raw.modrm.mod != 3;
}

static enum flow flow_of(const ZydisDecodedInstruction *decoded)
{
	if (decoded->meta.category == ZYDIS_CATEGORY_CALL)
		return FLOW_CALL;
	if (decoded->mnemonic == ZYDIS_MNEMONIC_JMP)
		return FLOW_JUMP;
	if (decoded->raw.imm[0].is_relative)
		return FLOW_BRANCH;
	return decoded->meta.category == ZYDIS_CATEGORY_RET ||
	                       decoded->mnemonic == ZYDIS_MNEMONIC_UD2
	               ? FLOW_END
	               : FLOW_ON;
}

/* Signal handlers know a trap by its address, and the kernel restarts a system call by its own. */
static bool is_pinned(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_SYSTEM:
	case ZYDIS_CATEGORY_IO:
		return decoded->mnemonic != ZYDIS_MNEMONIC_RDTSC &&
		       decoded->mnemonic != ZYDIS_MNEMONIC_RDTSCP;
	default:
		return decoded->mnemonic == ZYDIS_MNEMONIC_UD2 ||
		       decoded->mnemonic == ZYDIS_MNEMONIC_UD0 ||
		       decoded->mnemonic == ZYDIS_MNEMONIC_UD1 ||
		       decoded->mnemonic == ZYDIS_MNEMONIC_XBEGIN ||
		       decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
		       (decoded->attributes & ZYDIS_ATTRIB_IS_RELATIVE &&
		        decoded->attributes & ZYDIS_ATTRIB_HAS_ADDRESSSIZE &&
		        x86_has_memory(decoded));
	}
}

static bool lowers_rsp(const ZydisDecodedInstruction *decoded)
{
	return decoded->mnemonic == ZYDIS_MNEMONIC_SUB &&
	       decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM && decoded->raw.modrm.mod == 3 &&
	       decoded->raw.modrm.rm == RSP && !decoded->raw.rex.B;
}

bool x86_is_based_on_rsp(const ZydisDecodedInstruction *decoded)
{
	return decoded->attributes & ZYDIS_ATTRIB_HAS_SIB && decoded->raw.sib.base == RSP &&
	       !decoded->raw.rex.B;
}

bool x86_is_only_base(const uint8_t *bytes, size_t size, unsigned number)
{
	ZydisRegister base = ZydisRegisterEncode(ZYDIS_REGCLASS_GPR64, (uint8_t)number);
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	size_t uses = 0;

	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&zydis, bytes, size, &decoded, operands)))
		return false;
	for (const ZydisDecodedOperand *each = operands; each < operands + decoded.operand_count;
	     each++) {
		ZydisRegister whole = each->type == ZYDIS_OPERAND_TYPE_REGISTER
		                              ? ZydisRegisterGetLargestEnclosing(zydis.machine_mode,
		                                                                 each->reg.value)
		                              : ZYDIS_REGISTER_NONE;

		if (whole == base || whole == ZYDIS_REGISTER_RSP)
			return false;
		uses += each->type == ZYDIS_OPERAND_TYPE_MEMORY && each->mem.base == base;
	}
	return uses == 1;
}

static void read_flags(const ZydisAccessedFlags *flags, struct instruction *instruction)
{
	instruction->flags_read = flags->tested & ARITHMETIC_FLAGS;
	instruction->flags_written =
		(flags->modified | flags->set_0 | flags->set_1 | flags->undefined) &
		ARITHMETIC_FLAGS;
}

static void describe(struct form *form, const ZydisDecodedInstruction *decoded)
{
	ZydisMnemonic mnemonic = decoded->mnemonic;
	bool has_memory = x86_has_memory(decoded);

	*form = (struct form){
		.common = { .length = decoded->length,
		            .flow = flow_of(decoded),
		            .is_padding = mnemonic == ZYDIS_MNEMONIC_NOP ||
		                          mnemonic == ZYDIS_MNEMONIC_INT3,
		            .is_landing = mnemonic == ZYDIS_MNEMONIC_ENDBR64,
		            .is_pinned = is_pinned(decoded),
		            .grows_stack = mnemonic == ZYDIS_MNEMONIC_PUSH },
		.displacement = { decoded->raw.disp.offset, decoded->raw.disp.size / 8 },
		.immediate = { decoded->raw.imm[0].offset, decoded->raw.imm[0].size / 8 },
		.is_relative = decoded->raw.imm[0].is_relative,
		.has_constant = !decoded->raw.imm[0].is_relative &&
		                decoded->raw.imm[0].size >= 32 && mnemonic != ZYDIS_MNEMONIC_AND &&
		                mnemonic != ZYDIS_MNEMONIC_TEST,
		.lowers_rsp = lowers_rsp(decoded),
		.by_rip = has_memory && !decoded->raw.modrm.mod && decoded->raw.modrm.rm == 5,
		.by_rsp = has_memory && x86_is_based_on_rsp(decoded),
	};
	form->common.accesses = form->by_rip && mnemonic != ZYDIS_MNEMONIC_LEA;
	if (decoded->cpu_flags)
		read_flags(decoded->cpu_flags, &form->common);
}

/* The first @size of @bytes, under a bit that tells the size. */
static uint64_t key_of(uint64_t bytes, size_t size)
{
	return (bytes & ((UINT64_C(1) << 8 * size) - 1)) | UINT64_C(1) << 8 * size;
}

static struct form *slot_of(struct known_forms *known, uint64_t key)
{
	return &known->forms[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - KNOWN_BITS)];
}

/* An instruction of 3DNow! has its opcode last. */
static void remember(struct known_forms *known, const struct form *form,
                     const ZydisDecodedInstruction *decoded, uint64_t bytes)
{
	size_t size = form->displacement.size ? form->displacement.offset
	              : form->immediate.size  ? form->immediate.offset
	                                      : decoded->length;

	if (size < sizeof(bytes) && decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_3DNOW) {
		*slot_of(known, key_of(bytes, size)) = *form;
		slot_of(known, key_of(bytes, size))->key = key_of(bytes, size);
		for (unsigned second = 0; second < (size == 1 ? 256 : 1); second++)
			known->key_sizes[size == 1 ? (uint8_t)bytes | second << 8
			                           : (uint16_t)bytes] |= (uint8_t)(1U << size);
	}
}

/* A file has a few thousand forms, and a look-up is many times faster than Zydis. */
static const struct form *find_form(struct code_decoder *decoder, struct form *room)
{
	const uint8_t *code = decoder->code.bytes + decoder->at;
	size_t left = decoder->code.size - decoder->at;
	struct known_forms *known = decoder->memory;
	ZydisDecodedInstruction decoded;
	uint64_t bytes = 0;

	if (left >= sizeof(bytes))
		memcpy(&bytes, code, sizeof(bytes));
	else
		memcpy(&bytes, code, left);
	for (unsigned sizes = known ? known->key_sizes[(uint16_t)bytes] : 0; sizes;
	     sizes &= sizes - 1) {
		size_t size = (size_t)__builtin_ctz(sizes);
		const struct form *form = slot_of(known, key_of(bytes, size));

		if (form->key == key_of(bytes, size))
			return form->common.length <= left ? form : NULL;
	}
	if (!x86_run_zydis(code, left, &decoded))
		return NULL;
	describe(room, &decoded);
	if (known)
		remember(known, room, &decoded, bytes);
	return room;
}

static int64_t read_field(const uint8_t *bytes, struct instruction_field field)
{
	int32_t word;
	int64_t all = 0;

	if (field.size == 1)
		return (int8_t)bytes[field.offset];
	if (field.size != sizeof(word)) {
		memcpy(&all, bytes + field.offset, field.size);
		return all;
	}
	memcpy(&word, bytes + field.offset, sizeof(word));
	return word;
}

bool x86_read(struct code_decoder *decoder, struct instruction *instruction)
{
	struct form room;
	const struct form *form = find_form(decoder, &room);
	const uint8_t *bytes = decoder->code.bytes + decoder->at;
	uint64_t end;

	if (!form)
		return false;
	*instruction = form->common;
	instruction->address = decoder->code.address + decoder->at;
	instruction->bytes = bytes;
	end = instruction_end(instruction);
	if (form->is_relative)
		instruction->target = end + (uint64_t)read_field(bytes, form->immediate);
	if (form->has_constant)
		instruction->constant = (uint64_t)read_field(bytes, form->immediate);
	if (form->by_rip)
		instruction->operand = end + (uint64_t)read_field(bytes, form->displacement);
	if (form->lowers_rsp)
		instruction->grows_stack = read_field(bytes, form->immediate) > 0;
	if (form->by_rsp)
		instruction->uses_red_zone = read_field(bytes, form->displacement) < 0;
	/* The address 0 stands for none. */
	instruction->is_pinned |= (form->is_relative && !instruction->target) ||
	                          (form->by_rip && !instruction->operand);
	return true;
}
