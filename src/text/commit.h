/* What the parts of a commit share. Unless it says otherwise, all of it needs the text lock. */
#ifndef TEXT_COMMIT_H
#define TEXT_COMMIT_H

#include <stdatomic.h>

#include "base/string.h"
#include "text/code.h"
#include "text/text.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares @change */
#define for_each_change(change, first, count)                                               \
	for (struct text_change *change = (first), *end_ = change + (count); change < end_; \
	     change++)
/* NOLINTEND(bugprone-macro-parentheses) */

typedef uint32_t unaligned_word __attribute__((aligned(1), may_alias));

/* Nearly every change is a branch, which two words cover, so these take no loop. */
static inline bool code_equal(const uint8_t *a, const uint8_t *b, size_t length)
{
	const size_t last = ARCH_BRANCH_SIZE - sizeof(unaligned_word);

	if (length != ARCH_BRANCH_SIZE)
		return bytes_equal(a, b, length);
	return *(const unaligned_word *)a == *(const unaligned_word *)b &&
	       *(const unaligned_word *)(a + last) == *(const unaligned_word *)(b + last);
}

static inline void code_copy(uint8_t *to, const uint8_t *from, size_t length)
{
	const size_t last = ARCH_BRANCH_SIZE - sizeof(unaligned_word);

	if (length != ARCH_BRANCH_SIZE) {
		bytes_copy(to, from, length);
		return;
	}
	for (size_t i = 0; i < last; i++)
		to[i] = from[i];
	*(unaligned_word *)(to + last) = *(const unaligned_word *)(from + last);
}

/* batch.c, without the lock */

void text_batch_sort(struct text_batch *batch);

/* commit.c, without the lock */

bool text_try_lock(void);

struct text_counters {
	_Atomic uint64_t batches, sites, syncs, traps;
	_Atomic uint64_t by_mprotect, by_proc_mem, by_remap;
};

extern struct text_counters text_counters;

/* Treat every batch as if it had TEXT_BREAKPOINT. */
extern atomic_bool text_always_breakpoints;

static inline void text_count(_Atomic uint64_t *counter, uint64_t amount)
{
	atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

/* span.c */

#define ACCESS_SHARED 0x8 /* beside PROT_READ, PROT_WRITE and PROT_EXEC */

/* The changes that lie in one mapping, and the pages from the first of them to the last. */
struct span {
	struct text_change *changes;
	size_t count;
	uint8_t *start;
	size_t size;
	int access;
};

/* Sets starts_span and access in a sorted batch. 0 or -EFAULT. */
int spans_find(struct text_batch *batch);

/* Cuts the spans wherever a whole page has no change. */
void spans_tighten(struct text_batch *batch);

/* Moves @span, which starts out zeroed, to the next one. False after the last. */
bool span_next(const struct text_batch *batch, struct span *span);

/*
 * Opens the file that @span is mapped from, and sets *@offset. Negative if there is none. Ask in
 * order of address, between maps_open() and maps_close().
 */
long span_open_file(const struct span *span, uint64_t *offset);
/* After that has succeeded: where the mapping ends, or 0 unless it is private, read-only code. */
uintptr_t maps_code_end(void);
void maps_open(void);
void maps_close(void);

#define for_each_span(span, batch) for (struct span span = { 0 }; span_next(batch, &(span));)

/* protocol.c */

enum text_step {
	STEP_GUARD,
	STEP_TAIL,
	STEP_HEAD,
};

/* What one step writes for one change. */
struct piece {
	uint8_t *address;
	const uint8_t *bytes;
	size_t length;
};

/* The piece is empty if the change has no part in @step. @undo writes the old bytes. */
static inline struct piece piece_of(const struct text_change *change, enum text_step step,
                                    bool undo)
{
	static const struct {
		uint8_t bytes[7];
		uint8_t length;
	} guards[] = {
		[TEXT_BY_SKIP] = { ARCH_GUARD_SKIP, sizeof(ARCH_GUARD_SKIP) - 1 },
		[TEXT_BY_HOLD] = { ARCH_GUARD_HOLD, sizeof(ARCH_GUARD_HOLD) - 1 },
		[TEXT_BY_TRAP] = { ARCH_GUARD_TRAP, sizeof(ARCH_GUARD_TRAP) - 1 },
		[TEXT_BY_SWAP] = { "", 0 },
	};
	const uint8_t *bytes = undo ? change->old : change->new;
	size_t head = guards[change->protocol].length;

	if (change->protocol < TEXT_BY_COPY || (!head && step != STEP_HEAD))
		return (struct piece){ 0 };
	if (step == STEP_GUARD)
		return (struct piece){ change->address, guards[change->protocol].bytes, head };
	if (step == STEP_TAIL)
		return (struct piece){ change->address + head, bytes + head,
			               change->length - head };
	return (struct piece){ change->address, bytes, head ? head : change->length };
}

/* What a batch comes to. */
struct plan {
	struct text_batch *batch;
	size_t sites; /* that need writing */
	bool guarded; /* some take all three steps */
	bool traps;
	bool holds;
	bool swaps;
};

/*
 * Checks the old bytes and gives each change its protocol, for a writer that stores @atom aligned
 * bytes at once. 0, -ESTALE or -ENOTSUP.
 */
int protocol_plan(struct plan *plan, struct text_batch *batch, size_t atom);

/* Takes a plan through its steps. @write does one step of every change. */
typedef int step_fn(const struct text_batch *batch, enum text_step step, bool undo);
int protocol_run(const struct plan *plan, step_fn *write);

/*
 * write_*.c. Each returns 0, or an error with the code as it was: -EACCES if another writer might
 * do better.
 */
int write_by_mprotect(const struct plan *plan);
int write_by_proc_mem(const struct plan *plan);
int write_by_remap(const struct plan *plan);

/* As text_rewrite(), from the first change of @ends to the last. */
int rewrite_by_mprotect(struct text_batch *ends, size_t (*write)(void *data), void *data);

/* code_map.c, without the lock */

/* Returns the address of new read-only executable pages that @fill has written, or an errno. */
long code_prepare(size_t size, code_fill_fn *fill, void *data);
int code_move(void *dest, void *prepared, size_t size);

/* Whether code_prepare() has had to use shared memory. */
extern atomic_bool code_is_shared;

/* sync.c, without the lock */

void sync_prepare(void);

/* For after the point of no return: waits the cores out if they cannot be synchronised. */
void sync_cores_or_wait(void);
void sleep_for(long nanoseconds);

/* threads.c */

/* Whether another thread blocks @signal, or may do so for all that can be told. */
bool thread_may_block(int signal);

/* Likewise, whether one has a real-time policy. */
bool thread_may_be_real_time(void);

/* trap.c */

/* Between these two, a thread that meets one of the batch's breakpoints is seen past it. */
int traps_begin(const struct text_batch *batch);
void traps_end(void);

#endif
