/*
 * What the words of glibc's locks say, since version 2.25. They are only ever read, and only while
 * the program's own call needs the lock to exist.
 */
#ifndef ABI_LOCK_STATE_H
#define ABI_LOCK_STATE_H

#include <linux/futex.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define MUTEX_TYPE 3
#define MUTEX_ROBUST 16
#define MUTEX_INHERITS 32 /* with either of these, the word is the owner's thread id */
#define MUTEX_SHARED 128
#define MUTEX_STATE 0x7ffffU /* a priority ceiling lies above it */

#define RWLOCK_WRITE_PHASE 1U
#define RWLOCK_HAS_WRITER 2U /* who, in a read phase, is waiting */
#define RWLOCK_READER_SHIFT 3
#define RWLOCK_WRITERS_SLEEP 2U

#define LOCK_WORD(lock, name) ((uint32_t)__atomic_load_n(&(lock)->__data.name, __ATOMIC_RELAXED))

struct lock_state {
	bool taken;   /* so that this thread would have to wait */
	bool awaited; /* by some other thread */
	bool shared;
	bool recursive;
	bool nested;     /* a recursive mutex that its owner has taken more than once */
	uint32_t holder; /* or 0 */
};

static inline struct lock_state mutex_state(const pthread_mutex_t *mutex)
{
	uint32_t word = LOCK_WORD(mutex, __lock), kind = LOCK_WORD(mutex, __kind);
	bool has_owner = kind & (MUTEX_ROBUST | MUTEX_INHERITS);
	bool recursive = (kind & MUTEX_TYPE) == PTHREAD_MUTEX_RECURSIVE;

	return (struct lock_state){
		.taken = word & (has_owner ? FUTEX_TID_MASK : MUTEX_STATE),
		.awaited = has_owner ? word & FUTEX_WAITERS : (word & MUTEX_STATE) > 1,
		.shared = kind & MUTEX_SHARED,
		.recursive = recursive,
		.nested = recursive && LOCK_WORD(mutex, __count) > 1,
		.holder = has_owner ? word & FUTEX_TID_MASK : LOCK_WORD(mutex, __owner),
	};
}

static inline struct lock_state rwlock_state(const pthread_rwlock_t *lock, bool reads)
{
	uint32_t word = LOCK_WORD(lock, __readers);
	bool has_writer = word & RWLOCK_HAS_WRITER, has_readers = word >> RWLOCK_READER_SHIFT;
	bool is_written = has_writer && word & RWLOCK_WRITE_PHASE;
	bool writers_first =
		LOCK_WORD(lock, __flags) == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
	bool writers_wait = LOCK_WORD(lock, __writers) ||
	                    LOCK_WORD(lock, __writers_futex) & RWLOCK_WRITERS_SLEEP;

	return (struct lock_state){
		.taken = reads ? is_written || (has_writer && writers_first)
		               : has_writer || has_readers,
		.awaited = is_written ? has_readers || writers_wait : has_writer,
		.shared = LOCK_WORD(lock, __shared),
		.holder = LOCK_WORD(lock, __cur_writer),
	};
}

#endif
