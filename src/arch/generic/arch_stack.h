/* Plain C cannot change stacks, and nothing that would need it runs on such a CPU. */
#ifndef ARCH_STACK_H
#define ARCH_STACK_H

static inline int arch_call_on_stack(int (*fn)(void *arg), void *arg, void *top)
{
	(void)top;
	return fn(arg);
}

#endif
