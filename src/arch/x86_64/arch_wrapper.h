/*
 * A site just before the system call in one of libc's wrappers, safe to turn on under running
 * threads. It is the last instruction that is as long as a jump. Its stub holds
 *
 *	that instruction, and those up to the call
 *	jmp	wrapper_visit, which calls the listener and goes on to the call, the site's body
 *
 * The listener is a C function. It gets the call's number, and an array of its arguments.
 */
#ifndef ARCH_WRAPPER_H
#define ARCH_WRAPPER_H

#include "site/site.h"

#define ARCH_WRAPPER_STUB_SIZE 64

/* The site for the function at @entry, with the address of its system call in *@call; or 0. */
uintptr_t arch_wrapper_site(uintptr_t entry, uintptr_t *call);

/* As a source's write_stub(). */
void arch_wrapper_stub(uint8_t *code, uintptr_t address, struct site *site);

#endif
