#include <cpuid.h>
#include <latent/cpu.h>
#include <stdint.h>

#include "arch_cpu.h"
#include "common/macros.h"

/* Leaves of cpuid. */
#define BASIC 1
#define STRUCTURED 7
#define EXTENDED 0x80000001

/* The registers that the kernel must save, as bits of XCR0. */
#define STATE_AVX 0x06
#define STATE_AVX512 0xe6

enum {
	EAX,
	EBX,
	ECX,
	EDX
};

static const struct feature {
	const char *name;
	uint32_t leaf;
	uint8_t word, bit, state;
} features[] = {
	[LATENT_X86_SSE3] = { "sse3", BASIC, ECX, 0, 0 },
	[LATENT_X86_SSSE3] = { "ssse3", BASIC, ECX, 9, 0 },
	[LATENT_X86_SSE4_1] = { "sse4_1", BASIC, ECX, 19, 0 },
	[LATENT_X86_SSE4_2] = { "sse4_2", BASIC, ECX, 20, 0 },
	[LATENT_X86_POPCNT] = { "popcnt", BASIC, ECX, 23, 0 },
	[LATENT_X86_PCLMULQDQ] = { "pclmulqdq", BASIC, ECX, 1, 0 },
	[LATENT_X86_CX16] = { "cx16", BASIC, ECX, 13, 0 },
	[LATENT_X86_MOVBE] = { "movbe", BASIC, ECX, 22, 0 },
	[LATENT_X86_AES] = { "aes", BASIC, ECX, 25, 0 },
	[LATENT_X86_RDRAND] = { "rdrand", BASIC, ECX, 30, 0 },
	[LATENT_X86_AVX] = { "avx", BASIC, ECX, 28, STATE_AVX },
	[LATENT_X86_FMA] = { "fma", BASIC, ECX, 12, STATE_AVX },
	[LATENT_X86_F16C] = { "f16c", BASIC, ECX, 29, STATE_AVX },
	[LATENT_X86_AVX2] = { "avx2", STRUCTURED, EBX, 5, STATE_AVX },
	[LATENT_X86_BMI1] = { "bmi1", STRUCTURED, EBX, 3, 0 },
	[LATENT_X86_BMI2] = { "bmi2", STRUCTURED, EBX, 8, 0 },
	[LATENT_X86_LZCNT] = { "lzcnt", EXTENDED, ECX, 5, 0 },
	[LATENT_X86_ADX] = { "adx", STRUCTURED, EBX, 19, 0 },
	[LATENT_X86_ERMS] = { "erms", STRUCTURED, EBX, 9, 0 },
	[LATENT_X86_FSRM] = { "fsrm", STRUCTURED, EDX, 4, 0 },
	[LATENT_X86_RDSEED] = { "rdseed", STRUCTURED, EBX, 18, 0 },
	[LATENT_X86_RDTSCP] = { "rdtscp", EXTENDED, EDX, 27, 0 },
	[LATENT_X86_RDPID] = { "rdpid", STRUCTURED, ECX, 22, 0 },
	[LATENT_X86_CLFLUSHOPT] = { "clflushopt", STRUCTURED, EBX, 23, 0 },
	[LATENT_X86_CLWB] = { "clwb", STRUCTURED, EBX, 24, 0 },
	[LATENT_X86_SHA] = { "sha", STRUCTURED, EBX, 29, 0 },
	[LATENT_X86_GFNI] = { "gfni", STRUCTURED, ECX, 8, 0 },
	[LATENT_X86_VAES] = { "vaes", STRUCTURED, ECX, 9, STATE_AVX },
	[LATENT_X86_VPCLMULQDQ] = { "vpclmulqdq", STRUCTURED, ECX, 10, STATE_AVX },
	[LATENT_X86_WAITPKG] = { "waitpkg", STRUCTURED, ECX, 5, 0 },
	[LATENT_X86_SERIALIZE] = { "serialize", STRUCTURED, EDX, 14, 0 },
	[LATENT_X86_AVX512F] = { "avx512f", STRUCTURED, EBX, 16, STATE_AVX512 },
	[LATENT_X86_AVX512DQ] = { "avx512dq", STRUCTURED, EBX, 17, STATE_AVX512 },
	[LATENT_X86_AVX512CD] = { "avx512cd", STRUCTURED, EBX, 28, STATE_AVX512 },
	[LATENT_X86_AVX512BW] = { "avx512bw", STRUCTURED, EBX, 30, STATE_AVX512 },
	[LATENT_X86_AVX512VL] = { "avx512vl", STRUCTURED, EBX, 31, STATE_AVX512 },
	[LATENT_X86_AVX512VBMI] = { "avx512vbmi", STRUCTURED, ECX, 1, STATE_AVX512 },
};

_Static_assert(ARRAY_SIZE(features) == ARCH_CPU_FEATURES, "arch_cpu.h counts the features");

const char *arch_cpu_feature_name(unsigned int number)
{
	return features[number].name;
}

static uint32_t saved_state(void)
{
	unsigned int word[4];
	uint32_t low, high;

	__cpuid(BASIC, word[EAX], word[EBX], word[ECX], word[EDX]);
	if (!(word[ECX] & bit_OSXSAVE))
		return 0;
	__asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
	return low;
}

bool arch_cpu_has(unsigned int number)
{
	const struct feature *feature = &features[number];
	unsigned int word[4];

	if (!feature->name ||
	    !__get_cpuid_count(feature->leaf, 0, &word[EAX], &word[EBX], &word[ECX], &word[EDX]))
		return false;
	return (word[feature->word] >> feature->bit & 1) &&
	       (!feature->state || (saved_state() & feature->state) == feature->state);
}
