#include "arch_wrapper.h"

#include "base/string.h"
#include "common/arch/x86_64/decode.h"

#define MOST_STEPS 32
#define LONGEST_INSN 15

site_routine wrapper_visit;

/* The system call overwrites both registers. */
struct leap {
	uint8_t load_rcx[2];
	uintptr_t call;
	uint8_t load_r11[2];
	struct site *site;
	uint8_t jump[6];
	site_routine *visit;
} __attribute__((packed, may_alias));

static uint8_t opcode_of(const struct insn *insn)
{
	return insn->code[insn->operands - 1];
}

/* ret, and the jumps and calls that have no condition. */
static bool leads_away(const struct insn *insn)
{
	uint8_t opcode = opcode_of(insn);

	return opcode == 0xc3 || opcode == 0xe9 || opcode == 0xeb || opcode == 0xff;
}

/* mov, movslq, lea and xor: all that it takes to set a call's registers. */
static bool is_movable(const struct insn *insn)
{
	uint8_t opcode = opcode_of(insn);

	return !insn->relative &&
	       (opcode == 0x89 || opcode == 0x8b || (opcode & 0xf8) == 0xb8 || opcode == 0xc7 ||
	        opcode == 0x63 || opcode == 0x8d || opcode == 0x31);
}

uintptr_t arch_wrapper_site(uintptr_t entry, uintptr_t *call)
{
	uintptr_t site = 0;
	struct insn insn;

	*call = entry;
	for (int steps = 0; steps < MOST_STEPS; steps++, *call += insn.length) {
		if (bytes_equal((const void *)*call, "\x0f\x05", 2))
			return *call - site <= ARCH_WRAPPER_STUB_SIZE - sizeof(struct leap) ? site
			                                                                    : 0;
		if (!x86_decode(&insn, (const void *)*call, LONGEST_INSN) || leads_away(&insn))
			break;
		if (!is_movable(&insn))
			site = 0;
		else if (insn.length >= ARCH_SITE_SIZE)
			site = *call;
	}
	return 0;
}

void arch_wrapper_stub(uint8_t *code, uintptr_t address, struct site *site)
{
	size_t size = site->body - site_address(site);

	(void)address;
	bytes_copy(code, (const void *)site_address(site), size);
	*(struct leap *)(code + size) =
		(struct leap){ { 0x48, 0xb9 }, site->body,     { 0x49, 0xbb },
		               site,           { 0xff, 0x25 }, wrapper_visit };
}
