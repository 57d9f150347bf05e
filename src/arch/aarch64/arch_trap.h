/* A breakpoint as its signal handler sees it. x86_64/arch_trap.h describes each name. */
#ifndef ARCH_TRAP_H
#define ARCH_TRAP_H

#include <signal.h>
#include <ucontext.h>

#include "arch_cpu.h"
#include "arch_text.h"

#define A64_PSTATE_BTYPE 0xc00ULL

/* brk leaves the program counter on itself. */
static inline const uint8_t *arch_trap_site(const siginfo_t *info, const ucontext_t *context)
{
	return info->si_code == TRAP_BRKPT ? (const uint8_t *)context->uc_mcontext.pc : NULL;
}

static inline bool arch_trap_remains(const uint8_t *site)
{
	uint32_t insn = *(const volatile uint32_t *)site;

	return arch_is_breakpoint((const uint8_t *)&insn);
}

/* A brk passes for a landing pad, so BTI's check of the branch that led to it is over. */
static inline void arch_trap_resume(ucontext_t *context, const uint8_t *address)
{
	context->uc_mcontext.pc = (uintptr_t)address;
	context->uc_mcontext.pstate &= ~A64_PSTATE_BTYPE;
}

static inline bool arch_trap_emulate(ucontext_t *context, const uint8_t *site, const uint8_t *code,
                                     size_t length)
{
	if (arch_is_nop(code)) {
		arch_trap_resume(context, site + length);
	} else if (arch_is_jump(code)) {
		arch_trap_resume(context, arch_branch_target(code, site));
	} else if (arch_is_call(code) && !arch_has_shadow_stack()) {
		context->uc_mcontext.regs[A64_LINK_REGISTER] = (uintptr_t)site + length;
		arch_trap_resume(context, arch_branch_target(code, site));
	} else {
		return false;
	}
	return true;
}

#endif
