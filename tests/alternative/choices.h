#include <latent/alternative.h>

/* In C++ each file has a copy, of which the linker drops all but one. */
#ifdef __cplusplus
#define SHARED inline __attribute__((noinline))
#else
#define SHARED static inline
#endif

SHARED int three_ways(void)
{
	int way;

	__asm__(LATENT_ALTERNATIVE_2("mov $1, %0",
	                             "xor %0, %0\n.rept 20\ninc %0\n.endr\nsub $18, %0",
	                             LATENT_X86_ERMS, "mov $3, %0", LATENT_X86_ADX)
	        : "=r"(way)
	        :
	        : "cc");
	return way;
}

int other_file(void);
