#include <latent/smp.h>

/* Looks at the prefix of a real site, where there are sites. */
static inline bool is_locked(void)
{
#if defined(__x86_64__) && !defined(LATENT_FALLBACK)
	const unsigned char *site;
	int word = 0;

	__asm__ volatile("lea 1f(%%rip), %0\n1:" LATENT_LOCK_PREFIX "incl %1"
	                 : "=&r"(site), "+m"(word)
	                 :
	                 : "cc");
	if (word != 1 || (*site != 0xf0 && *site != 0x3e))
		__builtin_trap();
	return *site == 0xf0;
#else
	return !latent_smp_is_single();
#endif
}
