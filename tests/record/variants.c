/* Functions that the compiler makes from sum(), under the names that gcc and clang give them. */
#include "check.h"

void variant(void) __asm__("sum.avx2");
void outlined(void) __asm__("sum._omp_fn.0");

KEEP void variant(void)
{
	BARRIER();
}

KEEP void outlined(void)
{
	BARRIER();
}

KEEP void summary(void)
{
	BARRIER();
}

int main(void)
{
	variant();
	outlined();
	summary();
	return 0;
}
