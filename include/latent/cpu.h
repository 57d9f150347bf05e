/* CPU features, for latent/alternative.h. The numbers are ABI; another CPU's are never present. */
#ifndef LATENT_CPU_H
#define LATENT_CPU_H

#include <latent/module.h>
#include <stdbool.h>

#define LATENT_X86_SSE3 1
#define LATENT_X86_SSSE3 2
#define LATENT_X86_SSE4_1 3
#define LATENT_X86_SSE4_2 4
#define LATENT_X86_POPCNT 5
#define LATENT_X86_PCLMULQDQ 6
#define LATENT_X86_CX16 7
#define LATENT_X86_MOVBE 8
#define LATENT_X86_AES 9
#define LATENT_X86_RDRAND 10
#define LATENT_X86_AVX 11
#define LATENT_X86_FMA 12
#define LATENT_X86_F16C 13
#define LATENT_X86_AVX2 14
#define LATENT_X86_BMI1 15
#define LATENT_X86_BMI2 16
#define LATENT_X86_LZCNT 17
#define LATENT_X86_ADX 18
#define LATENT_X86_ERMS 19
#define LATENT_X86_FSRM 20
#define LATENT_X86_RDSEED 21
#define LATENT_X86_RDTSCP 22
#define LATENT_X86_RDPID 23
#define LATENT_X86_CLFLUSHOPT 24
#define LATENT_X86_CLWB 25
#define LATENT_X86_SHA 26
#define LATENT_X86_GFNI 27
#define LATENT_X86_VAES 28
#define LATENT_X86_VPCLMULQDQ 29
#define LATENT_X86_WAITPKG 30
#define LATENT_X86_SERIALIZE 31
#define LATENT_X86_AVX512F 32
#define LATENT_X86_AVX512DQ 33
#define LATENT_X86_AVX512CD 34
#define LATENT_X86_AVX512BW 35
#define LATENT_X86_AVX512VL 36
#define LATENT_X86_AVX512VBMI 37

LATENT_API_BEGIN

/*
 * Whether the CPU and the kernel support @feature, after LATENT_CPU_FEATURES has had its say. The
 * answer never changes. Safe from threads and signal handlers, and after fork().
 */
bool latent_cpu_has(unsigned int feature);

LATENT_API_END

#endif
