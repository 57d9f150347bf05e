#include <latent/cpu.h>
#include <stddef.h>
#include <sys/auxv.h>

#include "arch_cpu.h"

#define FIRST 256
#define HWCAP_BITS 64

_Static_assert(FIRST + 2 * HWCAP_BITS == ARCH_CPU_FEATURES, "arch_cpu.h counts the features");

#define NAME(feature, name) [LATENT_AARCH64_##feature - FIRST] = #name

/* As in /proc/cpuinfo. */
static const char names[ARCH_CPU_FEATURES - FIRST][sizeof("svebitperm")] = {
	NAME(FP, fp),
	NAME(ASIMD, asimd),
	NAME(EVTSTRM, evtstrm),
	NAME(AES, aes),
	NAME(PMULL, pmull),
	NAME(SHA1, sha1),
	NAME(SHA2, sha2),
	NAME(CRC32, crc32),
	NAME(ATOMICS, atomics),
	NAME(FPHP, fphp),
	NAME(ASIMDHP, asimdhp),
	NAME(CPUID, cpuid),
	NAME(ASIMDRDM, asimdrdm),
	NAME(JSCVT, jscvt),
	NAME(FCMA, fcma),
	NAME(LRCPC, lrcpc),
	NAME(DCPOP, dcpop),
	NAME(SHA3, sha3),
	NAME(SM3, sm3),
	NAME(SM4, sm4),
	NAME(ASIMDDP, asimddp),
	NAME(SHA512, sha512),
	NAME(SVE, sve),
	NAME(ASIMDFHM, asimdfhm),
	NAME(DIT, dit),
	NAME(USCAT, uscat),
	NAME(ILRCPC, ilrcpc),
	NAME(FLAGM, flagm),
	NAME(SSBS, ssbs),
	NAME(SB, sb),
	NAME(PACA, paca),
	NAME(PACG, pacg),
	NAME(DCPODP, dcpodp),
	NAME(SVE2, sve2),
	NAME(SVEAES, sveaes),
	NAME(SVEPMULL, svepmull),
	NAME(SVEBITPERM, svebitperm),
	NAME(SVESHA3, svesha3),
	NAME(SVESM4, svesm4),
	NAME(FLAGM2, flagm2),
	NAME(FRINT, frint),
	NAME(SVEI8MM, svei8mm),
	NAME(SVEF32MM, svef32mm),
	NAME(SVEF64MM, svef64mm),
	NAME(SVEBF16, svebf16),
	NAME(I8MM, i8mm),
	NAME(BF16, bf16),
	NAME(DGH, dgh),
	NAME(RNG, rng),
	NAME(BTI, bti),
	NAME(MTE, mte),
	NAME(ECV, ecv),
	NAME(AFP, afp),
	NAME(RPRES, rpres),
	NAME(MTE3, mte3),
	NAME(SME, sme),
	NAME(WFXT, wfxt),
	NAME(EBF16, ebf16),
	NAME(CSSC, cssc),
	NAME(SVE2P1, sve2p1),
	NAME(SME2, sme2),
	NAME(MOPS, mops),
};

const char *arch_cpu_feature_name(unsigned int number)
{
	return number >= FIRST && names[number - FIRST][0] ? names[number - FIRST] : NULL;
}

bool arch_cpu_has(unsigned int number)
{
	return number >= FIRST && getauxval(number < FIRST + HWCAP_BITS ? AT_HWCAP : AT_HWCAP2) >>
	                                          number % HWCAP_BITS &
	                                  1;
}
