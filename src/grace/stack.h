/* Telling from a thread's stack that it left an inline section by longjmp or by a throw. */
#ifndef GRACE_STACK_H
#define GRACE_STACK_H

#include <stdbool.h>
#include <stdint.h>

/* Whether the frame that held a canary at @canary has been overwritten or unmapped. */
bool stack_canary_is_gone(uintptr_t canary);

/* Whether @pointer is further out than @canary on one and the same stack. */
bool stack_is_above(uintptr_t pointer, uintptr_t canary);

/* The stack pointer of a thread that sleeps in the kernel; otherwise 0. */
uintptr_t stack_pointer_of(int tid);

#endif
