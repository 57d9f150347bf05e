#include "cli/analysis/locks.h"

#include <string.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* A moment at which a wait begins or ends. */
struct wait_step {
	uint64_t ns;
	int64_t waiting;    /* how many threads wait from then on */
	uint64_t waited_ns; /* by all of them until then */
	uint64_t since_ns;  /* when some thread has been waiting since */
};

typedef ARRAY(struct wait_step) step_array;

static int compare_steps(const void *left, const void *right)
{
	const struct wait_step *a = left, *b = right;

	return ORDER(a->ns, b->ns) ?: ORDER(b->waiting, a->waiting);
}

static void find_steps(step_array *steps, const span_array *waits)
{
	struct wait_step last = { 0 };

	array_for_each(wait, waits) {
		array_push(steps, (struct wait_step){ .ns = wait->start_ns, .waiting = 1 });
		array_push(steps, (struct wait_step){ .ns = wait->end_ns, .waiting = -1 });
	}
	array_sort(steps, compare_steps);
	array_for_each(step, steps) {
		step->waited_ns = last.waited_ns + (uint64_t)last.waiting * (step->ns - last.ns);
		step->since_ns = last.waiting ? last.since_ns : step->ns;
		step->waiting += last.waiting;
		last = *step;
	}
}

static struct wait_step step_at(const step_array *steps, uint64_t ns)
{
	size_t low = 0, high = steps->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (steps->items[middle].ns <= ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? steps->items[low - 1] : (struct wait_step){ 0 };
}

static uint64_t waited_until(const step_array *steps, uint64_t ns)
{
	struct wait_step step = step_at(steps, ns);

	return step.waited_ns + (uint64_t)step.waiting * (ns - step.ns);
}

static int compare_ends(const void *left, const void *right)
{
	const struct lock_span *a = left, *b = right;

	return ORDER(a->end_ns, b->end_ns) ?: ORDER(a->tid, b->tid);
}

/* A hold that began unseen lasted at least since the last release, or since threads have waited. */
static void bound_holds(span_array *holds, const step_array *steps)
{
	uint64_t released_ns = 0;

	array_for_each(hold, holds) {
		struct wait_step step = step_at(steps, hold->end_ns);

		if (hold->start_ns == LOCK_NO_START)
			hold->start_ns =
				step.waiting ? max(step.since_ns, released_ns) : hold->end_ns;
		released_ns = hold->end_ns;
	}
}

/* Of a function's spans so far, going back in time. */
struct span_progress {
	uint64_t from_ns, worst_ns;
};

/* Readers hold a lock together, and that time counts once. Returns where @hold's own part ends. */
static uint64_t uncovered_end(const struct lock_span *hold, uint64_t *from_ns)
{
	uint64_t end_ns = max(min(hold->end_ns, *from_ns), hold->start_ns);

	*from_ns = min(*from_ns, hold->start_ns);
	return end_ns;
}

/* @steps is NULL for waits. */
static void add_span(struct lock_user *user, struct span_progress *progress,
                     const struct lock_span *span, const step_array *steps)
{
	uint64_t end_ns = steps ? uncovered_end(span, &progress->from_ns) : span->end_ns;
	uint64_t blame_ns = end_ns - span->start_ns;

	user->count++;
	user->ns += end_ns - span->start_ns;
	if (steps) {
		blame_ns = waited_until(steps, end_ns) - waited_until(steps, span->start_ns);
		user->blocked_ns += blame_ns;
	}
	if (blame_ns >= progress->worst_ns) {
		progress->worst_ns = blame_ns;
		user->worst = span;
	}
}

static int compare_users(const void *left, const void *right)
{
	const struct lock_user *a = left, *b = right;

	return ORDER(b->blocked_ns, a->blocked_ns)
	               ?: ORDER(b->ns, a->ns) ?: strcmp(a->worst->function, b->worst->function);
}

/* Of one list of users. */
struct user_listing {
	user_array *users;
	struct trace_map numbers; /* from 1, by function */
	ARRAY(struct span_progress) progress;
};

static size_t find_user(struct user_listing *listing, const struct lock_span *span)
{
	uintptr_t number = trace_map_get(&listing->numbers, (uintptr_t)span->function);

	if (!number) {
		array_push(listing->users, (struct lock_user){ .worst = span });
		array_push(&listing->progress, (struct span_progress){ .from_ns = UINT64_MAX });
		number = listing->users->count;
		trace_map_put(&listing->numbers, (uintptr_t)span->function, number);
	}
	return number - 1;
}

/* @steps is NULL for the waiters. */
static void list_users(struct traced_lock *lock, const step_array *steps)
{
	struct user_listing listing = { .users = steps ? &lock->holders : &lock->waiters };
	const span_array *spans = steps ? &lock->holds : &lock->waits;

	for (size_t i = spans->count; i--;) {
		size_t at = find_user(&listing, &spans->items[i]);

		add_span(&listing.users->items[at], array_at(&listing.progress, at),
		         &spans->items[i], steps);
	}
	for (size_t i = 0; steps && i < lock->folded.count; i++) {
		size_t at = find_user(&listing, &lock->folded.items[i].span);

		listing.users->items[at].count += lock->folded.items[i].count;
		listing.users->items[at].ns += lock->folded.items[i].ns;
	}
	array_sort(listing.users, compare_users);
	array_free(&listing.progress);
	trace_map_free(&listing.numbers);
}

static void sum_up(struct traced_lock *lock)
{
	uint64_t from_ns = UINT64_MAX;
	step_array steps = { 0 };

	array_sort(&lock->waits, compare_ends);
	array_sort(&lock->holds, compare_ends);
	find_steps(&steps, &lock->waits);
	bound_holds(&lock->holds, &steps);
	list_users(lock, NULL);
	list_users(lock, &steps);
	array_for_each(wait, &lock->waits) {
		lock->wait_ns += wait->end_ns - wait->start_ns;
		lock->longest_ns = max(lock->longest_ns, wait->end_ns - wait->start_ns);
		lock->partial += wait->partial;
		lock->unfinished += wait->unfinished;
	}
	for (size_t i = lock->holds.count; i--;) {
		const struct lock_span *hold = &lock->holds.items[i];

		lock->hold_ns += uncovered_end(hold, &from_ns) - hold->start_ns;
	}
	array_for_each(folded, &lock->folded)
		lock->hold_ns += folded->ns;
	array_for_each(holder, &lock->holders)
		lock->hold_count += holder->count;
	array_free(&steps);
}

static int compare_locks(const void *left, const void *right)
{
	const struct traced_lock *a = *(struct traced_lock *const *)left,
				 *b = *(struct traced_lock *const *)right;

	return ORDER(b->wait_ns, a->wait_ns)
	               ?: ORDER(b->waits.count, a->waits.count) ?: ORDER(b->hold_ns, a->hold_ns) ?: ORDER(b->hold_count, a->hold_count) ?: ORDER(a->address, b->address);
}

static int compare_blockages(const void *left, const void *right)
{
	const struct blockage *a = left, *b = right;

	return ORDER(b->ns, a->ns) ?: ORDER(a->function->index, b->function->index);
}

static int compare_waits(const void *left, const void *right)
{
	const struct lock_span *a = *(struct lock_span *const *)left;
	const struct lock_span *b = *(struct lock_span *const *)right;

	return ORDER(a->tid, b->tid) ?: ORDER(a->start_ns, b->start_ns);
}

/* The last that the thread had begun by @ns, or NULL. */
static const struct lock_span *last_wait(const struct locks *locks, uint32_t tid, uint64_t ns)
{
	const struct lock_span *moment = &(struct lock_span){ .start_ns = ns, .tid = tid }, *wait;
	size_t low = 0, high = locks->waits.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_waits(&locks->waits.items[middle], &moment) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	wait = low ? locks->waits.items[low - 1] : NULL;
	return wait && wait->tid == tid ? wait : NULL;
}

/* The lock that a holder of @lock was waiting for in the end, or NULL. */
static struct traced_lock *awaited_by_holder(const struct locks *locks,
                                             const struct traced_lock *lock)
{
	for (size_t i = lock->holds.count; i-- && lock->holds.items[i].unfinished;) {
		const struct lock_span *hold = &lock->holds.items[i];
		const struct lock_span *wait = last_wait(locks, hold->tid, UINT64_MAX);

		if (wait && wait->unfinished)
			return wait->lock;
	}
	return NULL;
}

static bool is_deadlocked(const struct locks *locks, const struct traced_lock *lock)
{
	const struct traced_lock *next = lock->unfinished ? awaited_by_holder(locks, lock) : NULL;

	for (size_t left = locks->contended; left && next && next != lock; left--)
		next = awaited_by_holder(locks, next);
	return next == lock;
}

void locks_rank(struct locks *locks)
{
	array_for_each(lock, &locks->all) {
		sum_up(*lock);
		locks->used += (*lock)->waits.count || (*lock)->hold_count;
		locks->contended += (*lock)->waits.count > 0;
		array_for_each(wait, &(*lock)->waits)
			array_push(&locks->waits, wait);
	}
	array_sort(&locks->all, compare_locks);
	array_sort(&locks->blockages, compare_blockages);
	array_sort(&locks->waits, compare_waits);
	array_for_each(lock, &locks->all)
		(*lock)->deadlock = is_deadlocked(locks, *lock);
}

const struct lock_span *locks_wait_at(const struct locks *locks, uint32_t tid, uint64_t ns)
{
	const struct lock_span *wait = last_wait(locks, tid, ns);

	return wait && ns <= wait->end_ns ? wait : NULL;
}

const struct lock_span *lock_blocker(const struct lock_span *wait)
{
	const span_array *holds = &wait->lock->holds;
	const struct lock_span *worst = NULL;
	size_t low = 0, high = holds->count;
	uint64_t most_ns = 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (holds->items[middle].end_ns < wait->start_ns)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < holds->count && holds->items[low].start_ns < wait->end_ns; low++) {
		const struct lock_span *hold = &holds->items[low];
		uint64_t ns = min(hold->end_ns, wait->end_ns) - max(hold->start_ns, wait->start_ns);

		if (ns > most_ns) {
			most_ns = ns;
			worst = hold;
		}
	}
	return worst;
}

void locks_free(struct locks *locks)
{
	array_for_each(lock, &locks->all) {
		array_free(&(*lock)->waits);
		array_free(&(*lock)->holds);
		array_free(&(*lock)->folded);
		array_free(&(*lock)->waiters);
		array_free(&(*lock)->holders);
		free(*lock);
	}
	array_for_each(text, &locks->texts)
		free(*text);
	array_free(&locks->all);
	array_free(&locks->blockages);
	array_free(&locks->texts);
	array_free(&locks->waits);
	trace_map_free(&locks->by_address);
	trace_map_free(&locks->text_numbers);
}
