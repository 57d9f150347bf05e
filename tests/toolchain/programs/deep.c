/* For -fsplit-stack: frames of both sizes, in functions that call code which is built without it.
 */
#include <stdio.h>

static volatile long sink;

__attribute__((noinline)) long down(long n)
{
	volatile char pad[600];

	pad[0] = 1;
	return n ? (sink = down(n - 1)) + pad[0] : fflush(stdout);
}

__attribute__((noinline)) int small(void)
{
	return fflush(stdout) + 1;
}

int main(void)
{
	return down(5000) + small() != 5001;
}
