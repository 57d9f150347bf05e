/* Asking the CPU for the features of latent/cpu.h. */
#ifndef ARCH_CPU_H
#define ARCH_CPU_H

#include <stdbool.h>
#include <stdint.h>

#define ARCH_CPU_FEATURES 38 /* this CPU's have numbers below it */

/* NULL if the number is not one of this CPU's. */
const char *arch_cpu_feature_name(unsigned int number);

/* Slow under a hypervisor. */
bool arch_cpu_has(unsigned int number);

/* Whether the CPU keeps its own copy of return addresses. Without one the instruction is a NOP. */
static inline bool arch_has_shadow_stack(void)
{
	uint64_t pointer = 0;

	__asm__ volatile("rdsspq %0" : "+r"(pointer));
	return pointer;
}

#endif
