/* Who waited for which lock, and who held it meanwhile. It points into the trace. */
#ifndef CLI_ANALYSIS_LOCKS_H
#define CLI_ANALYSIS_LOCKS_H

#include "heap/map.h"
#include "trace/read/trace.h"

#define LOCK_NO_START UINT64_MAX

/* A wait or a hold. */
struct lock_span {
	uint64_t start_ns, end_ns;
	struct traced_lock *lock;
	const char *function, *source; /* that took the lock; equal texts are one pointer */
	uint32_t tid;
	bool reads;
	bool partial, unfinished; /* it had begun before the recording; it did not end in it */
};

typedef ARRAY(struct lock_span) span_array;

/* Short holds that kept nobody waiting. They lie somewhere in @span. */
struct folded_holds {
	struct lock_span span;
	uint64_t count, ns;
};

/* One function's waits for a lock, or its holds of it. */
struct lock_user {
	const struct lock_span *worst; /* the longest wait, or the hold that blocked most */
	uint64_t count, ns;
	uint64_t blocked_ns; /* the others' waits while it held the lock */
};

typedef ARRAY(struct lock_user) user_array;

struct traced_lock {
	const char *name; /* its symbol, or else its address */
	uint64_t address; /* 0 for all the locks that their threads could not tell apart */
	const struct trace_process *process; /* NULL if several share it */
	struct traced_lock *next;            /* with the same address */
	span_array waits, holds;             /* by their ends */
	user_array waiters, holders;         /* worst first */
	ARRAY(struct folded_holds) folded;
	uint64_t wait_ns, hold_ns, longest_ns, hold_count;
	uint64_t partial, unfinished; /* waits */
	uint64_t released_ns;         /* for the last time */
	bool deadlock;                /* its holder waits for it, perhaps by way of other threads */
};

/* Time off the CPU in one function, other than for these locks or by preemption. */
struct blockage {
	const struct trace_function *function;
	uint64_t count, ns;
};

/* Zero it. */
struct locks {
	ARRAY(struct traced_lock *) all;  /* worst first */
	size_t contended, used;           /* so many of them were waited for; or at least held */
	ARRAY(struct blockage) blockages; /* worst first */
	/* The rest is private. */
	struct trace_map by_address, text_numbers;
	ARRAY(char *) texts;
	ARRAY(const struct lock_span *) waits; /* by thread and start */
};

/* @filter chooses the waits; any thread may be a holder. Returns as trace_read() does. */
int locks_read(struct locks *locks, struct trace *trace, const struct trace_filter *filter);
void locks_free(struct locks *locks);

bool trace_has_locks(const struct trace *trace);

/* The wait that the thread was in at @ns, or NULL. */
const struct lock_span *locks_wait_at(const struct locks *locks, uint32_t tid, uint64_t ns);
/* The hold that covers most of @wait, or NULL. */
const struct lock_span *lock_blocker(const struct lock_span *wait);

/* For locks_read(): works out all else from the spans. */
void locks_rank(struct locks *locks);

#endif
