#include <sys/auxv.h>

#include "arch_vectors.h"

#ifndef HWCAP2_SME
#define HWCAP2_SME (1UL << 23)
#endif

_Atomic uint32_t a64_scalable;

void a64_find_scalable(void)
{
	a64_scalable = (getauxval(AT_HWCAP) & HWCAP_SVE ? 1U << A64_HAS_SVE : 0) |
	               (getauxval(AT_HWCAP2) & HWCAP2_SME ? 1U << A64_HAS_SME : 0);
}
