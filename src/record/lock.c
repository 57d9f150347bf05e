#include "record/lock.h"

#include <errno.h>

#include "arch_values.h"
#include "record/clock.h"
#include "record/lifetime.h"
#include "record/lock_state.h"
#include "record/peek.h"
#include "record/position.h"
#include "record/recorder.h"
#include "record/ring.h"
#include "record/writers.h"

#define MAX_HOLDS 6U
#define WRAPPER_FRAME 256U /* the most stack that a function such as std::mutex::lock takes */

struct hold {
	void *lock;
	uintptr_t caller;
	uint64_t since;
};

/* A call that has yet to return. */
struct attempt {
	struct hold hold;
	uintptr_t sp;
	uint8_t operation;
	bool waits, shared;
};

struct frame {
	uintptr_t sp, fp;
};

struct locker {
	struct hold holds[MAX_HOLDS]; /* oldest first */
	struct attempt attempt;
	uint32_t count;
	uint32_t epoch;
};

/* Thread-local room is scarce in a library that is loaded late, so this lies in the arena. */
static __thread struct locker *own;
static __thread uint64_t own_generation;

_Static_assert(sizeof(*own) <= sizeof(ring.thread->locker), "it fits the thread's slot");

static bool is_own_current(void)
{
	return ring_is_joined() && own_generation == ring.generation;
}

static bool find_own(uint32_t epoch)
{
	struct session_thread *slot;

	if (is_own_current())
		return own->epoch == epoch;
	slot = ring_join();
	if (!slot || generation_epoch(ring.generation) != epoch)
		return false;
	own = (struct locker *)slot->locker;
	*own = (struct locker){ .epoch = epoch };
	atomic_signal_fence(memory_order_seq_cst);
	own_generation = ring.generation;
	return true;
}

static struct lock_state state_of(const void *lock, enum lock_operation operation)
{
	if (operation == LOCK_READER || operation == LOCK_WRITER ||
	    operation == LOCK_RELEASE_RWLOCK)
		return rwlock_state(lock, operation == LOCK_READER);
	return operation == LOCK_TRY ? (struct lock_state){ 0 } : mutex_state(lock);
}

/* A thread that moves to another CPU may find its clock a little behind. */
static uint64_t ticks_since(uint64_t since)
{
	uint64_t ticks = (clock_read() - since) & EVENT_TIME_MASK;

	return ticks <= EVENT_TIME_MASK / 2 ? ticks : 0;
}

/* Without optimisation the caller is a wrapper in a wrapper, but all have frame pointers. */
static void find_outer(uint64_t *outer, struct frame frame)
{
	struct peeker peeker;
	uintptr_t saved[2]; /* a frame pointer and a return address */

	peeker_init(&peeker, frame.sp, false, NULL);
	for (unsigned i = 0; i < LOCK_FRAMES && frame.fp - frame.sp < WRAPPER_FRAME; i++) {
		if (peek(&peeker, saved, frame.fp, sizeof(saved)))
			break;
		outer[i] = position_in_module(edge_caller(saved[1]));
		frame = (struct frame){ frame.fp + sizeof(saved), saved[0] };
	}
}

static void write_event(enum lock_event_kind kind, struct hold hold, struct lock_state state,
                        struct frame frame)
{
	struct {
		struct event head;
		struct lock_event body;
	} event = { .body = { .address = (uintptr_t)hold.lock,
		              .position = position_in_module((uintptr_t)hold.lock),
		              .caller = position_in_module(edge_caller(hold.caller)),
		              .time = hold.since ? ticks_since(hold.since) : LOCK_UNKNOWN_TIME,
		              .holder = kind == LOCK_WAITS ? state.holder : 0,
		              .shared = state.shared } };

	find_outer(event.body.outer, frame);
	ring_write_payload(own->epoch, EVENT_LOCK, kind, &event.head, sizeof(event.body));
}

/* The count is read once, since a signal handler may take locks too. */
static struct hold *find_hold(const void *lock)
{
	for (uint32_t at = min(own->count, MAX_HOLDS); at--;)
		if (own->holds[at].lock == lock)
			return &own->holds[at];
	return NULL;
}

static void remove_hold(struct hold *hold)
{
	uint32_t at = (uint32_t)(hold - own->holds), count = min(own->count, MAX_HOLDS);

	for (; at + 1 < count; at++)
		own->holds[at] = own->holds[at + 1];
	own->count = at;
}

static void add_hold(struct hold hold)
{
	uint32_t at;

	if (own->count >= MAX_HOLDS)
		remove_hold(own->holds);
	at = min(own->count, MAX_HOLDS - 1);
	own->holds[at] = hold;
	own->count = at + 1;
}

/* Returns the caller that took the lock, if that is known, and else @hold's. */
static uintptr_t release(struct hold hold, struct lock_state state, struct frame frame)
{
	struct hold *known = find_hold(hold.lock);

	if (state.nested)
		return hold.caller;
	if (known) {
		hold = *known;
		remove_hold(known);
	}
	if (state.awaited ||
	    (known && ticks_since(hold.since) >= recorder.map.header->fold.long_hold))
		write_event(LOCK_HELD, hold, state, frame);
	return hold.caller;
}

uintptr_t lock_enter(uint32_t epoch, enum lock_operation operation, const struct site *site,
                     uintptr_t return_address, uintptr_t sp, const struct arch_registers *registers)
{
	void *lock = (void *)arch_general_register(registers, operation == LOCK_CONDITION
	                                                              ? ARCH_SECOND_ARGUMENT
	                                                              : ARCH_FIRST_ARGUMENT);
	struct attempt attempt = { { lock, return_address, 0 },
		                   sp,
		                   .operation = (uint8_t)operation };
	struct lock_state state = state_of(lock, operation);
	struct frame frame = { sp, arch_frame_pointer(registers) };
	struct edge *edge;

	if (!find_own(epoch))
		return site->body;
	if (operation >= LOCK_RELEASE_MUTEX)
		attempt.hold.caller = release(attempt.hold, state, frame);
	if (operation == LOCK_RELEASE_MUTEX || operation == LOCK_RELEASE_RWLOCK)
		return site->body;
	edge = edge_get(&lock_client, site->body, return_address);
	if (!edge) {
		recorder_status()->without_edge++;
		return site->body;
	}
	attempt.shared = state.shared;
	attempt.waits = operation < LOCK_TRY && state.taken && !find_hold(lock);
	if (attempt.waits)
		write_event(LOCK_WAITS, attempt.hold, state, frame);
	attempt.hold.since = clock_read();
	own->attempt = attempt;
	return edge_thunk(edge);
}

/* Another thread may have got in after the look at the lock. That leaves a mark on it. */
static bool lost_race(const struct attempt *attempt, struct lock_state state)
{
	return attempt->operation < LOCK_TRY && state.awaited &&
	       ticks_since(attempt->hold.since) >= recorder.map.header->fold.long_hold;
}

/* A lock that is listed already has been taken again, or else was released unseen. */
static void take(struct attempt attempt)
{
	struct hold *known = find_hold(attempt.hold.lock);

	attempt.hold.since = clock_read();
	if (!known)
		add_hold(attempt.hold);
	else if (attempt.operation != LOCK_READER && attempt.operation != LOCK_TRY)
		*known = attempt.hold;
}

static void finish_attempt(struct frame frame, int error)
{
	WRITER_SECTION();
	struct attempt attempt;
	struct lock_state state;
	bool holds;

	if (!is_own_current() || own->attempt.sp != frame.sp || !epoch_is_on(own->epoch))
		return;
	attempt = own->attempt;
	state = (struct lock_state){ .shared = attempt.shared };
	/* A thread that is cancelled in a wait for a condition has the mutex back. */
	holds = !error || error == EOWNERDEAD ||
	        ((error == ETIMEDOUT || error == ECANCELED) && attempt.operation == LOCK_CONDITION);
	own->attempt.sp = 0;
	if (holds)
		state = state_of(attempt.hold.lock, attempt.operation);
	if (attempt.waits || lost_race(&attempt, state))
		write_event(LOCK_WAITED, attempt.hold, state, frame);
	if (holds && !state.nested)
		take(attempt);
}

void lock_leave(uintptr_t sp, const struct arch_registers *registers)
{
	finish_attempt((struct frame){ sp, arch_frame_pointer(registers) },
	               (int)arch_general_register(registers, ARCH_RESULT));
}

static void lock_unwind(struct edge *edge, uintptr_t sp)
{
	(void)edge;
	finish_attempt((struct frame){ sp, 0 }, ECANCELED);
}

const struct edge_client lock_client = { .exit = record_lock_exit, .unwind = lock_unwind };
