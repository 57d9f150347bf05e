/* The numbers of latent/cpu.h, and latent_cpu_has(), against libc's names for the kernel's bits. */
#include <latent/cpu.h>
#include <sys/auxv.h>

#include "check.h"

static void same(unsigned int feature, unsigned long word, unsigned long bit)
{
	CHECK_EQ(feature, (word == AT_HWCAP ? 256 : 320) + __builtin_ctzl(bit));
	CHECK_EQ(latent_cpu_has(feature), !!(getauxval(word) & bit));
}

#define SAME(word, name) same(LATENT_AARCH64_##name, AT_##word, word##_##name)

int main(void)
{
	SAME(HWCAP, FP);
	SAME(HWCAP, ASIMD);
	SAME(HWCAP, EVTSTRM);
	SAME(HWCAP, AES);
	SAME(HWCAP, PMULL);
	SAME(HWCAP, SHA1);
	SAME(HWCAP, SHA2);
	SAME(HWCAP, CRC32);
	SAME(HWCAP, ATOMICS);
	SAME(HWCAP, FPHP);
	SAME(HWCAP, ASIMDHP);
	SAME(HWCAP, CPUID);
	SAME(HWCAP, ASIMDRDM);
	SAME(HWCAP, JSCVT);
	SAME(HWCAP, FCMA);
	SAME(HWCAP, LRCPC);
	SAME(HWCAP, DCPOP);
	SAME(HWCAP, SHA3);
	SAME(HWCAP, SM3);
	SAME(HWCAP, SM4);
	SAME(HWCAP, ASIMDDP);
	SAME(HWCAP, SHA512);
	SAME(HWCAP, SVE);
	SAME(HWCAP, ASIMDFHM);
	SAME(HWCAP, DIT);
	SAME(HWCAP, USCAT);
	SAME(HWCAP, ILRCPC);
	SAME(HWCAP, FLAGM);
	SAME(HWCAP, SSBS);
	SAME(HWCAP, SB);
	SAME(HWCAP, PACA);
	SAME(HWCAP, PACG);
	SAME(HWCAP2, DCPODP);
	SAME(HWCAP2, SVE2);
	SAME(HWCAP2, SVEAES);
	SAME(HWCAP2, SVEPMULL);
	SAME(HWCAP2, SVEBITPERM);
	SAME(HWCAP2, SVESHA3);
	SAME(HWCAP2, SVESM4);
	SAME(HWCAP2, FLAGM2);
	SAME(HWCAP2, FRINT);
	SAME(HWCAP2, SVEI8MM);
	SAME(HWCAP2, SVEF32MM);
	SAME(HWCAP2, SVEF64MM);
	SAME(HWCAP2, SVEBF16);
	SAME(HWCAP2, I8MM);
	SAME(HWCAP2, BF16);
	SAME(HWCAP2, DGH);
	SAME(HWCAP2, RNG);
	SAME(HWCAP2, BTI);
	SAME(HWCAP2, MTE);
	CHECK(latent_cpu_has(LATENT_AARCH64_FP) && !latent_cpu_has(LATENT_X86_SSE3));
	return 0;
}
