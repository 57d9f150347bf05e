/*
 * The mark that a thread holds while it runs a callback, so that whoever removes the callback can
 * wait for it. Other headers use this inline; programs have no need to. The layouts are ABI.
 */
#ifndef LATENT_GRACE_H
#define LATENT_GRACE_H

#include <latent/module.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define LATENT_GRACE_CANARY 0x6c8e7a35u

struct latent_grace_mark {
	uintptr_t object; /* what the thread is using, or 0 */
	uintptr_t canary; /* where its stack holds LATENT_GRACE_CANARY meanwhile, or 0 */
};

struct latent_grace_section {
	struct latent_grace_mark *mark;
	volatile uint32_t canary;
};

/* The thread's first mark; NULL until it has needed one. */
extern __thread struct latent_grace_mark *latent_grace_self
	__attribute__((tls_model("initial-exec")));

/* Finds a mark when the first is missing or taken. Never fails; safe in signal handlers. */
struct latent_grace_mark *latent_grace_nest(struct latent_grace_section *section);

#pragma GCC visibility pop

#define LATENT_GRACE_INLINE static inline __attribute__((always_inline, no_instrument_function))

/*
 * A signal handler that arrives before the mark is taken uses it and gives it back. The canary is
 * published last and withdrawn first, so that a mark never points at another section's.
 */
LATENT_GRACE_INLINE void latent_grace_enter(struct latent_grace_section *section,
                                            const void *object)
{
	struct latent_grace_mark *mark = latent_grace_self;

	if (__builtin_expect(!mark || __atomic_load_n(&mark->object, __ATOMIC_RELAXED), 0))
		mark = latent_grace_nest(section);
	section->mark = mark;
	section->canary = LATENT_GRACE_CANARY;
	__atomic_store_n(&mark->object, LATENT_REINTERPRET(uintptr_t, object), __ATOMIC_RELAXED);
	__atomic_store_n(&mark->canary, LATENT_REINTERPRET(uintptr_t, &section->canary),
	                 __ATOMIC_RELEASE);
	/* The waiter's membarrier turns this into a full barrier. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

LATENT_GRACE_INLINE void latent_grace_leave(struct latent_grace_section *section)
{
	struct latent_grace_mark *mark = section->mark;

	__atomic_store_n(&mark->canary, 0, __ATOMIC_RELAXED);
	__atomic_store_n(&mark->object, 0, __ATOMIC_RELEASE);
}

/* Marks @object, which is aligned to four bytes, as in use until the enclosing block ends. */
#define LATENT_GRACE_SECTION(object)                                                              \
	struct latent_grace_section latent_section_ __attribute__((cleanup(latent_grace_leave))); \
	latent_grace_enter(&latent_section_, object)

#ifdef __cplusplus
}
#endif

#endif
