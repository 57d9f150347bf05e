/*
 * Each thread's marks. They live in memory that is never unmapped, because a waiter reads them
 * while their thread may be ending; latent_grace_self points to them.
 *
 * There are two kinds. Inline sections nest freely, and one that was abandoned is recognised from
 * the state of its stack. A *guarded* section is for trampolines; a thread has at most one, and its
 * end is always seen. To enter it, with GRACE_GUARDED zero:
 *
 *   1. Fill a struct grace_guard on the stack: routine = grace_abandon, previous = *cleanups.
 *   2. Store its address in *cleanups. glibc's longjmp and cancellation run that list.
 *   3. Store the object in GRACE_GUARDED and then, if a second is needed, in GRACE_GUARDED_INNER.
 *
 * Leave in the reverse order. The frame that holds the guard has grace_personality as its
 * personality routine, which sees exceptions pass.
 */
#ifndef GRACE_THREAD_H
#define GRACE_THREAD_H

/* Offsets in struct grace_thread and struct grace_guard. */
#define GRACE_GUARDED 16
#define GRACE_GUARDED_INNER 24
#define GRACE_GUARD_ROUTINE 0
#define GRACE_GUARD_PREVIOUS 24
#define GRACE_GUARD_SIZE 32

#ifndef __ASSEMBLER__
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <unwind.h>

#include <latent/grace.h>

/* Set in a mark by a waiter. The owner's next plain store wipes it, which shows progress. */
#define GRACE_WATCHED ((uintptr_t)1)
/* What a waiter leaves in a mark that it found abandoned. */
#define GRACE_ABANDONED ((uintptr_t)2)

#define GRACE_NESTED_MARKS 12

/* glibc's struct _pthread_cleanup_buffer. */
struct grace_guard {
	void (*routine)(void *unused);
	void *argument;
	int cancel_type;
	struct grace_guard *previous;
};

struct grace_thread {
	_Alignas(64) struct latent_grace_mark first;
	uintptr_t guarded;
	uintptr_t guarded_inner;
	struct grace_guard **cleanups;
	struct grace_thread *more; /* further marks of the same thread */
	_Atomic int owner;         /* a thread id, GRACE_NOBODY or GRACE_SOMEBODY */
	_Atomic uintptr_t awaited; /* by its grace_wait() */
	struct latent_grace_mark nested[GRACE_NESTED_MARKS];
};

#define GRACE_NOBODY 0
#define GRACE_SOMEBODY (-1)

static inline struct grace_thread *grace_self(void)
{
	return (struct grace_thread *)latent_grace_self;
}

/*
 * For a trampoline that finds latent_grace_self NULL or GRACE_GUARDED taken: whether it may try
 * again. If not, the thread is in a guarded section or out of memory. Safe in signal handlers.
 */
bool grace_make_room(void);

/* The calling thread's *cleanups. After grace_prepare(), at one thread-pointer offset in all. */
struct grace_guard **grace_cleanups(void);

void grace_abandon(void *unused);
_Unwind_Reason_Code grace_personality(int version, _Unwind_Action actions,
                                      _Unwind_Exception_Class class,
                                      struct _Unwind_Exception *exception,
                                      struct _Unwind_Context *context);

/* The rest is for src/grace alone. */

struct grace_block {
	struct grace_block *next;
	size_t count;
	_Atomic size_t cursor; /* where to look for a free record */
	_Atomic size_t used;   /* no record from here on was ever claimed */
	struct grace_thread threads[];
};

extern struct grace_block *_Atomic grace_blocks;
extern _Atomic bool grace_blind; /* a reader went without a mark */

bool grace_thread_is_dead(const struct grace_thread *thread);
bool grace_guard_is_lost(const struct grace_thread *thread);
#endif

#endif
