#include "arch_trap.h"

#include <ucontext.h>

#include "arch_cpu.h"
#include "arch_text.h"

#define X86_INT 0xcd

const uint8_t *arch_trap_site(const siginfo_t *info, const void *context)
{
	const greg_t *registers = ((const ucontext_t *)context)->uc_mcontext.gregs;

	return info->si_code == SI_KERNEL ? (const uint8_t *)registers[REG_RIP] - 1 : NULL;
}

bool arch_trap_remains(const uint8_t *site)
{
	uint8_t byte = *(const volatile uint8_t *)site;

	/* The two-byte `int $3` raises the same signal. */
	return byte == X86_INT3 || (byte == 3 && site[-1] == X86_INT);
}

void arch_trap_resume(void *context, const uint8_t *address)
{
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] = (greg_t)address;
}

/* The signal frame lies below the red zone, so there is room. */
static void push(ucontext_t *context, const uint8_t *address)
{
	greg_t *stack = &context->uc_mcontext.gregs[REG_RSP];

	*stack -= (greg_t)sizeof(address);
	*(const uint8_t **)*stack = address;
}

bool arch_trap_emulate(void *context, const uint8_t *site, const uint8_t *code, size_t length)
{
	const uint8_t *next = site + length;

	if (length == ARCH_BRANCH_SIZE && arch_is_nop(code)) {
		arch_trap_resume(context, next);
	} else if (length == 2 && code[0] == X86_SHORT_JUMP) {
		arch_trap_resume(context, next + (int8_t)code[1]);
	} else if (length == ARCH_BRANCH_SIZE && arch_is_jump(code)) {
		arch_trap_resume(context, arch_branch_target(code, site));
	} else if (length == ARCH_BRANCH_SIZE && arch_is_call(code) && !arch_has_shadow_stack()) {
		push(context, next);
		arch_trap_resume(context, arch_branch_target(code, site));
	} else {
		return false;
	}
	return true;
}
