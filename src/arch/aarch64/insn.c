#include "arch_insn.h"

#include "arch_text.h"
#include "common/macros.h"

#define INSN_SIZE 4
#define ADRP_PAGE 4096

/* adr and adrp keep the two lowest bits of their offset apart. */
#define LOW_BITS 2
#define LOW_AT 29

/* An offset is @bits wide and counts units of 1 << @scale bytes. Its field starts at bit @at. */
static const struct insn_format {
	uint32_t mask, opcode;
	uint8_t reference, at, bits, scale;
} formats[] = {
	{ 0xfc000000, 0x14000000, A64_JUMPS, 0, 26, 2 },   /* b */
	{ 0xfc000000, 0x94000000, A64_CALLS, 0, 26, 2 },   /* bl */
	{ 0xff000000, 0x54000000, A64_JUMPS, 5, 19, 2 },   /* b.cond */
	{ 0x7e000000, 0x34000000, A64_JUMPS, 5, 19, 2 },   /* cbz, cbnz */
	{ 0x7e000000, 0x36000000, A64_JUMPS, 5, 14, 2 },   /* tbz, tbnz */
	{ 0x3b000000, 0x18000000, A64_LOADS, 5, 19, 2 },   /* ldr, ldrsw and prfm of a literal */
	{ 0x9f000000, 0x10000000, A64_ADDRESS, 5, 21, 0 }, /* adr */
	{ 0x9f000000, 0x90000000, A64_PAGE, 5, 21, 12 },   /* adrp */
};

static const struct insn_format *format_of(uint32_t insn)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if ((insn & formats[i].mask) == formats[i].opcode)
			return &formats[i];
	return NULL;
}

static unsigned int low_bits(const struct insn_format *format)
{
	return format->reference >= A64_ADDRESS ? LOW_BITS : 0;
}

static uintptr_t origin(const struct insn_format *format, uintptr_t address)
{
	return format->reference == A64_PAGE ? align_down(address, ADRP_PAGE) : address;
}

static uint32_t get_field(uint32_t insn, unsigned int at, unsigned int bits)
{
	return insn >> at & ((1U << bits) - 1);
}

static uint32_t set_field(uint32_t insn, unsigned int at, unsigned int bits, uint32_t value)
{
	return insn ^ get_field(insn ^ value << at, at, bits) << at;
}

static uintptr_t target_of(const struct insn_format *format, uint32_t insn, uintptr_t address)
{
	unsigned int low = low_bits(format);
	uintptr_t sign = 1UL << (format->bits - 1);
	uintptr_t offset = get_field(insn, format->at, format->bits - low) << low |
	                   get_field(insn, LOW_AT, low);

	return origin(format, address) + (((offset ^ sign) - sign) << format->scale);
}

static uint32_t aim(const struct insn_format *format, uint32_t insn, uintptr_t address,
                    uintptr_t target)
{
	unsigned int low = low_bits(format);
	uint32_t offset = (uint32_t)((target - origin(format, address)) >> format->scale);

	return set_field(set_field(insn, LOW_AT, low, offset), format->at, format->bits - low,
	                 offset >> low);
}

enum a64_reference a64_decode(uint32_t insn, uintptr_t address, uintptr_t *target)
{
	const struct insn_format *format = format_of(insn);

	if (!format)
		return A64_NOT_RELATIVE;
	*target = target_of(format, insn, address);
	return format->reference;
}

bool arch_has_breakpoint(const uint8_t *code, size_t size)
{
	for (size_t at = 0; at + INSN_SIZE <= size; at += INSN_SIZE)
		if (a64_read(code + at) == a64_read(ARCH_GUARD_TRAP))
			return true;
	return false;
}

bool arch_relocate(uint8_t *code, size_t size, const void *from, const void *to)
{
	if (size % INSN_SIZE)
		return false;
	for (size_t at = 0; at < size; at += INSN_SIZE) {
		uint32_t insn = a64_read(code + at);
		const struct insn_format *format = format_of(insn);
		uintptr_t target = format ? target_of(format, insn, (uintptr_t)from + at) : 0;

		/* A page is never inside: the lower bits that go with it would not move. */
		if (!format || (target - (uintptr_t)from <= size && format->reference != A64_PAGE))
			continue;
		insn = aim(format, insn, (uintptr_t)to + at, target);
		if (target_of(format, insn, (uintptr_t)to + at) != target)
			return false;
		a64_write(code + at, insn);
	}
	return true;
}
