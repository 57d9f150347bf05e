/* No feature is known. x86_64/arch_cpu.h describes each name. */
#ifndef ARCH_CPU_H
#define ARCH_CPU_H

#define ARCH_CPU_FEATURES 1
#define arch_cpu_feature_name(number) NULL
#define arch_cpu_has(number) 0

#endif
