/* The features of latent/cpu.h, as the kernel gives them. x86_64/arch_cpu.h describes each name. */
#ifndef ARCH_CPU_H
#define ARCH_CPU_H

#include <stdbool.h>

#define ARCH_CPU_FEATURES 384

const char *arch_cpu_feature_name(unsigned int number);
bool arch_cpu_has(unsigned int number);

#endif
