/* Changing stacks on aarch64. */
#ifndef ARCH_STACK_H
#define ARCH_STACK_H

/* Returns @fn(@arg), run on the stack that ends at the 16-byte aligned @top. */
int arch_call_on_stack(int (*fn)(void *arg), void *arg, void *top);

#endif
