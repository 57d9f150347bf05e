/* latent_cpu_has() against the compiler's own look at the CPU. */
#include <latent/cpu.h>

#include "check.h"

#define SAME(feature, name) \
	CHECK_EQ(latent_cpu_has(LATENT_X86_##feature), !!__builtin_cpu_supports(name))

int main(void)
{
	SAME(SSE3, "sse3");
	SAME(SSSE3, "ssse3");
	SAME(SSE4_1, "sse4.1");
	SAME(SSE4_2, "sse4.2");
	SAME(POPCNT, "popcnt");
	SAME(PCLMULQDQ, "pclmul");
	SAME(AES, "aes");
	SAME(AVX, "avx");
	SAME(FMA, "fma");
	SAME(AVX2, "avx2");
	SAME(BMI1, "bmi");
	SAME(BMI2, "bmi2");
	SAME(GFNI, "gfni");
	SAME(VPCLMULQDQ, "vpclmulqdq");
	SAME(AVX512F, "avx512f");
	SAME(AVX512DQ, "avx512dq");
	SAME(AVX512CD, "avx512cd");
	SAME(AVX512BW, "avx512bw");
	SAME(AVX512VL, "avx512vl");
	SAME(AVX512VBMI, "avx512vbmi");
	return 0;
}
