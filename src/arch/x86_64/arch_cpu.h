/* Asking the CPU for the features of latent/cpu.h. */
#ifndef ARCH_CPU_H
#define ARCH_CPU_H

#include <stdbool.h>

#define ARCH_CPU_FEATURES 38 /* this CPU's have numbers below it */

/* NULL if the number is not one of this CPU's. */
const char *arch_cpu_feature_name(unsigned int number);

/* Slow under a hypervisor. */
bool arch_cpu_has(unsigned int number);

#endif
