/*
 * SMP locks: atomic operations that do without the lock prefix while the process has one thread.
 * They are unfit for memory that is shared with another process. See docs/smp.md.
 *
 * @object points to an integer of 1, 2, 4 or 8 bytes; latent_smp_compare_exchange() also takes a
 * pointer to a pointer. All are sequentially consistent, and safe in signal handlers.
 *
 *	void latent_smp_add(T *object, T value);
 *	void latent_smp_sub(T *object, T value);
 *	void latent_smp_and(T *object, T value);
 *	void latent_smp_or(T *object, T value);
 *	void latent_smp_xor(T *object, T value);
 *	T latent_smp_fetch_add(T *object, T value);        returns what was there before
 *	bool latent_smp_compare_exchange(T *object, T *expected, T desired);
 */
#ifndef LATENT_SMP_H
#define LATENT_SMP_H

#include <latent/module.h>
#include <stdbool.h>

#if defined(__x86_64__) && !defined(LATENT_FALLBACK)
#include <latent/arch/x86_64/smp.h>
#else
#include <latent/arch/generic/smp.h>
#endif

LATENT_API_BEGIN

/*
 * Takes the locks off, in every module now and later, until latent_smp_leave_single(),
 * pthread_create() or thrd_create(). The child of a fork() inherits the mode. Safe from threads,
 * but not in signal handlers. Returns 0, -EBUSY if there is another thread, -ENOTSUP on a CPU
 * without such locks, or an error of latent_text_commit().
 */
int latent_smp_enter_single(void);

/*
 * Puts the locks back, if they are off. Safe from threads and after fork(), but not in signal
 * handlers. Returns 0 or as latent_text_commit().
 */
int latent_smp_leave_single(void);

/* Safe anywhere. */
bool latent_smp_is_single(void);

LATENT_API_END

#endif
