/* What the recorder needs from x86-64. */
#ifndef ARCH_RECORD_H
#define ARCH_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

#include "abi/event.h"
#include "arch_cpu.h"
#include "base/string.h"

#define ARCH_VDSO_CLOCK_GETTIME "__vdso_clock_gettime"

/* A site's routine for PLAN_TIMED, and its edges' exit routine. They try the ring themselves. */
void record_entry(void);
void record_exit(void);

/* For PLAN_COUNTED alone. */
void record_count(void);

/* For a function that is timed and watched. It is the next one, until edge code replaces it. */
void record_watch(void);

/* A site's routine for the other plans. It always calls record_enter(). */
void record_entry_slow(void);

/*
 * Stamps @events[0] with @kind and the time, and commits @count events by a restartable sequence.
 * False if that was not possible, for any reason, or if the stamp did not hold the current epoch.
 */
bool arch_ring_append(struct event *events, size_t count, uint32_t kind);

/* Runs before any of the above. */
static inline void arch_record_prepare(void)
{
}

static inline uint64_t arch_counter(void)
{
	return __builtin_ia32_rdtsc();
}

/* libc's descriptor of this thread. */
static inline const uintptr_t *arch_thread_descriptor(void)
{
	const uintptr_t *self;

	__asm__("mov %%fs:0, %0" : "=r"(self));
	return self;
}

/* How far it can lie below the top of its stack. */
#define ARCH_DESCRIPTOR_DEPTH 8192

/* What the offsets of thread-local data count from. */
static inline const char *arch_thread_pointer(void)
{
	return (const char *)arch_thread_descriptor();
}

/* What a signal handler returns to is recognised by so many bytes. */
#define ARCH_RETURN_CODE_SIZE 9

static inline bool arch_is_signal_return(const void *code, bool in_libc)
{
	/* mov $SYS_rt_sigreturn, %rax; syscall */
	return in_libc && bytes_equal(code, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 9);
}

/* What the function of a context that makecontext() has just made will return to. */
static inline uintptr_t arch_context_return_address(const ucontext_t *context)
{
	return *(const uintptr_t *)context->uc_mcontext.gregs[REG_RSP];
}

/*
 * Compare-and-swaps that need only be atomic against this thread's signal handlers. The one on the
 * head has release order.
 */
static inline bool arch_local_swap_event(struct event *slot, struct event old, struct event with)
{
	bool done;

	__asm__ volatile("cmpxchg16b %1"
	                 : "=@ccz"(done), "+m"(*slot), "+a"(old.stamp), "+d"(old.what)
	                 : "b"(with.stamp), "c"(with.what)
	                 : "memory");
	return done;
}

static inline bool arch_local_swap_head(_Atomic uint64_t *head, uint64_t old, uint64_t with)
{
	bool done;

	__asm__ volatile("cmpxchg %3, %1"
	                 : "=@ccz"(done), "+m"(*head), "+a"(old)
	                 : "r"(with)
	                 : "memory");
	return done;
}

#endif
