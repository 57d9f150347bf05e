/*
 * In some builds of glibc, what a context's function returns to starts with a landing pad. This
 * makecontext() gives such an address. The stacks are small and adjacent, so only that address
 * tells a new coroutine from a callback.
 */
#include <dlfcn.h>

#include "tests/cases/tasks.h"

#define TASKS 8
#define STACK 8192

static ucontext_t home, tasks[TASKS];
static char stacks[TASKS][STACK];
__attribute__((used)) static void *libc_end;

void padded_end(void);
__asm__(".text; padded_end: endbr64; jmp *libc_end(%rip)");

__attribute__((patchable_function_entry(0))) void makecontext(ucontext_t *context,
                                                              void (*body)(void), int count, ...)
{
	__typeof__(&makecontext) real = (__typeof__(real))dlsym(RTLD_NEXT, "makecontext");
	void **return_address;

	(void)count;
	real(context, body, 0);
	return_address = (void **)context->uc_mcontext.gregs[REG_RSP];
	libc_end = *return_address;
	*return_address = (void *)padded_end;
}

static int current;

#define BODY(name)                              \
	KEEP void name(void)                    \
	{                                       \
		SWITCH(&tasks[current], &home); \
	}
BODY(even)
BODY(odd)

int main(void)
{
	for (current = TASKS; current--;) {
		TASK_INIT(&tasks[current], stacks[current], STACK, &home, current % 2 ? odd : even,
		          0);
		SWITCH(&home, &tasks[current]);
	}
	for (current = TASKS; current--;)
		SWITCH(&home, &tasks[current]);
	return 0;
}
