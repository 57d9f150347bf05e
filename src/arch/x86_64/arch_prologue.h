/*
 * A site in the prologue of a function that has none, safe to turn on under running threads.
 *
 * It is the first instruction that is as long as a jump. Those before it may only save registers
 *and make a frame, so the stub can take them back and arrive as if at the function's entry:
 *
 *	pop and add	the prologue, backwards
 *	a site's stub
 *	the prologue	the site's body
 *	the instruction
 *	jmp		to what follows it
 */
#ifndef ARCH_PROLOGUE_H
#define ARCH_PROLOGUE_H

#include "site/site.h"

#define ARCH_PROLOGUE_STUB_SIZE 128

/* The site for the function at @entry, or 0 if it begins in any other way. */
uintptr_t arch_prologue_site(uintptr_t entry);

/* As a source's write_stub(). The site's body is the function's entry until then. */
void arch_prologue_stub(uint8_t *code, uintptr_t address, struct site *site);

#endif
