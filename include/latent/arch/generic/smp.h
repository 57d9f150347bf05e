/* SMP locks where code is not patched: always atomic. Include <latent/smp.h>. */
#ifndef LATENT_ARCH_SMP_H
#define LATENT_ARCH_SMP_H

#ifdef __x86_64__
#define LATENT_LOCK_PREFIX "lock; "
#endif

#define latent_smp_add(object, value) ((void)__atomic_fetch_add(object, value, __ATOMIC_SEQ_CST))
#define latent_smp_sub(object, value) ((void)__atomic_fetch_sub(object, value, __ATOMIC_SEQ_CST))
#define latent_smp_and(object, value) ((void)__atomic_fetch_and(object, value, __ATOMIC_SEQ_CST))
#define latent_smp_or(object, value) ((void)__atomic_fetch_or(object, value, __ATOMIC_SEQ_CST))
#define latent_smp_xor(object, value) ((void)__atomic_fetch_xor(object, value, __ATOMIC_SEQ_CST))
#define latent_smp_fetch_add(object, value) __atomic_fetch_add(object, value, __ATOMIC_SEQ_CST)
#define latent_smp_compare_exchange(object, expected, desired)                      \
	__atomic_compare_exchange_n(object, expected, desired, 0, __ATOMIC_SEQ_CST, \
	                            __ATOMIC_SEQ_CST)

#endif
