/* The features of latent/cpu.h, as the kernel gives them. x86_64/arch_cpu.h describes each name. */
#ifndef ARCH_CPU_H
#define ARCH_CPU_H

#include <stdbool.h>
#include <stdint.h>

#define ARCH_CPU_FEATURES 384

const char *arch_cpu_feature_name(unsigned int number);
bool arch_cpu_has(unsigned int number);

/* chkfeat clears the bit if there is a guarded control stack, and is a NOP on older CPUs. */
static inline bool arch_has_shadow_stack(void)
{
	register uint64_t absent __asm__("x16") = 1;

	__asm__ volatile("hint #40" : "+r"(absent));
	return !absent;
}

#endif
