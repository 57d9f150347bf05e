#include <latent/alternative.h>
#include <string.h>

#ifdef __aarch64__
#include "arch/aarch64/code.h"
#else
#include "arch/x86_64/code.h"
#endif

/* In C++ each file has a copy, of which the linker drops all but one. */
#ifdef __cplusplus
#define SHARED inline __attribute__((noinline))
#else
#define SHARED static inline
#endif

SHARED int three_ways(void)
{
	int way;

	__asm__(LATENT_ALTERNATIVE_2(WAY_ONE, WAY_TWO, GOOD, WAY_THREE, BEST) : "=r"(way) : : "cc");
	return way;
}

int other_file(void);
