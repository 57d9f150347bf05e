#include <cpuid.h>

#include "arch_text.h"
#include "common/macros.h"

#define LONGEST_PLAIN_NOP 8
#define OPERAND_SIZE_PREFIX 0x66
#define CPUID_INVLPGB (1U << 3)

/* The forms that Intel and AMD both recommend, by length. */
static const uint8_t nops[LONGEST_PLAIN_NOP + 1][LONGEST_PLAIN_NOP] = {
	[1] = { 0x90 },
	[2] = { 0x66, 0x90 },
	[3] = { 0x0f, 0x1f, 0x00 },
	[4] = { 0x0f, 0x1f, 0x40, 0x00 },
	[5] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 },
	[6] = { 0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00 },
	[7] = { 0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00 },
	[8] = { 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00 },
};

/* A breakpoint hides the first byte, so the displacement tells where the opcode ends. */
size_t arch_redirect_branch(uint8_t *out, const uint8_t *code, const void *from, const void *to)
{
	size_t escape = arch_branch_target(code, code) != from;

	if (escape && (arch_is_call(code) || arch_is_jump(code) ||
	               arch_branch_target(code + 1, code + 1) != from))
		return 0;
	out[0] = code[0];
	x86_make_branch(out + escape, code[escape], code + escape, to);
	return ARCH_BRANCH_SIZE + escape;
}

void arch_make_nop(uint8_t *out, size_t length)
{
	for (; length > LONGEST_PLAIN_NOP; length--)
		*out++ = OPERAND_SIZE_PREFIX;
	for (size_t i = 0; i < length; i++)
		out[i] = nops[length][i];
}

/* Zen decodes any number of prefixes at full speed; other cores may stall on more than three. */
static size_t longest_fast_nop(void)
{
	unsigned int eax, ebx, ecx, edx;

	__cpuid(0, eax, ebx, ecx, edx);
	if (ebx != signature_AMD_ebx)
		return LONGEST_PLAIN_NOP + 2;
	__cpuid(1, eax, ebx, ecx, edx);
	return (eax >> 8 & 0xf) + (eax >> 20 & 0xff) >= 0x17 ? ARCH_INSN_MAX
	                                                     : LONGEST_PLAIN_NOP + 2;
}

void arch_fill_nops(uint8_t *out, size_t length)
{
	static _Atomic size_t longest; /* cpuid is slow under a hypervisor */

	if (!longest)
		longest = longest_fast_nop();
	while (length) {
		size_t piece = min(length, (size_t)longest);

		arch_make_nop(out, piece);
		out += piece;
		length -= piece;
	}
}

/* With INVLPGB the kernel can flush other cores' TLBs without interrupting them. */
bool arch_unmap_interrupts(void)
{
	unsigned int eax, ebx, ecx, edx;

	return !__get_cpuid(0x80000008, &eax, &ebx, &ecx, &edx) || !(ebx & CPUID_INVLPGB);
}
