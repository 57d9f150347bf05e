/* What the recorder needs from aarch64. x86_64/arch_record.h describes each name. */
#ifndef ARCH_RECORD_H
#define ARCH_RECORD_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

#include "abi/event.h"
#include "arch_cpu.h"
#include "arch_text.h"
#include "arch_vectors.h"
#include "base/memory.h"

#define ARCH_VDSO_CLOCK_GETTIME "__kernel_clock_gettime"

void record_entry(void);
void record_exit(void);
void record_count(void);
void record_entry_slow(void);
#define record_watch record_entry_slow
bool arch_ring_append(struct event *events, size_t count, uint32_t kind);

static inline void arch_record_prepare(void)
{
	a64_find_scalable();
}

/* Without the barrier the counter could be read long before the instructions ahead of it end. */
static inline uint64_t arch_counter(void)
{
	uint64_t ticks;

	__asm__ volatile("isb\n\tmrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

/* It lies below the thread pointer, by a size that only libc knows. */
static inline const uintptr_t *arch_thread_descriptor(void)
{
	return (const uintptr_t *)pthread_self();
}

#define ARCH_DESCRIPTOR_DEPTH (4 << 20) /* thread-local data lies above it */

static inline const char *arch_thread_pointer(void)
{
	return __builtin_thread_pointer();
}

#define ARCH_RETURN_CODE_SIZE 12

/* Handlers return to the vDSO, or to a page of an emulator's: mov x8, #SYS_rt_sigreturn; svc #0 */
static inline bool arch_is_signal_return(const void *code, bool in_libc)
{
	(void)in_libc;
	return !memory_compare((uintptr_t)code, 0xd2801168) &&
	       !memory_compare((uintptr_t)code + 4, 0xd4000001);
}

static inline uintptr_t arch_context_return_address(const ucontext_t *context)
{
	return context->uc_mcontext.regs[A64_LINK_REGISTER];
}

/* Taking a signal clears the exclusive monitor, so the store fails and the loop looks again. */
static inline bool arch_local_swap_event(struct event *slot, struct event old, struct event with)
{
	uint64_t stamp, what;
	uint32_t failed;

	__asm__ volatile("1:	ldxp	%[stamp], %[what], %[slot]\n"
	                 "	cmp	%[stamp], %[old_stamp]\n"
	                 "	ccmp	%[what], %[old_what], #0, eq\n"
	                 "	b.ne	2f\n"
	                 "	stxp	%w[failed], %[new_stamp], %[new_what], %[slot]\n"
	                 "	cbnz	%w[failed], 1b\n"
	                 "2:"
	                 : [stamp] "=&r"(stamp), [what] "=&r"(what), [failed] "=&r"(failed),
	                   [slot] "+Q"(*slot)
	                 : [old_stamp] "r"(old.stamp), [old_what] "r"(old.what),
	                   [new_stamp] "r"(with.stamp), [new_what] "r"(with.what)
	                 : "cc", "memory");
	return stamp == old.stamp && what == old.what;
}

static inline bool arch_local_swap_head(_Atomic uint64_t *head, uint64_t old, uint64_t with)
{
	return atomic_compare_exchange_strong_explicit(head, &old, with, memory_order_release,
	                                               memory_order_relaxed);
}

#endif
