/* A jump by the compiler's own builtins, and a naked function that reads an argument off the stack.
 */
#include "check.h"

static void *escape[5];

KEEP void bail(void)
{
	__builtin_longjmp(escape, 1);
}

KEEP int attempt(void)
{
	if (__builtin_setjmp(escape))
		return 1;
	bail();
	return 0;
}

KEEP __attribute__((naked)) long naked(long a, long b, long c, long d, long e, long f, long g)
{
	__asm__("mov 8(%rsp), %rax; ret");
}

int main(void)
{
	for (int i = 0; i < 100; i++)
		CHECK(attempt() && naked(0, 0, 0, 0, 0, 0, i) == i);
	return 0;
}
