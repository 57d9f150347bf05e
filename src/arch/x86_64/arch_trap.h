/* A breakpoint as its signal handler sees it. @context is the handler's third argument. */
#ifndef ARCH_TRAP_H
#define ARCH_TRAP_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The address of the breakpoint that raised this SIGTRAP, or NULL if none did. */
const uint8_t *arch_trap_site(const siginfo_t *info, const void *context);

/* Whether an instruction that traps is still at @site. */
bool arch_trap_remains(const uint8_t *site);

/* Makes the thread go on at @address. */
void arch_trap_resume(void *context, const uint8_t *address);

/* Does to the thread what the instruction @code at @site would. False if it cannot be emulated. */
bool arch_trap_emulate(void *context, const uint8_t *site, const uint8_t *code, size_t length);

#endif
