#include "record/lock.h"

#include <errno.h>
#include <threads.h>

#include "abi/lock_state.h"
#include "arch_values.h"
#include "record/clock.h"
#include "record/lifetime.h"
#include "record/lock_tally.h"
#include "record/peek.h"
#include "record/position.h"
#include "record/recorder.h"
#include "record/ring.h"
#include "record/writers.h"

#define WRAPPER_FRAME 256U /* the most stack that a function such as std::mutex::lock takes */

struct frame_pointers {
	uintptr_t sp, fp;
};

static __thread struct locker *own;
static __thread uint64_t own_generation;

static bool is_own_current(void)
{
	return ring_is_joined() && own_generation == ring.generation;
}

static void begin_locker(struct locker *locker, const struct session_thread *slot, uint32_t epoch)
{
	tallies_clear(locker);
	locker->epoch = epoch;
	locker->hold_count = 0;
	locker->began = locker->first;
	locker->calls = locker->events = locker->attempt.sp = locker->interrupted.sp = 0;
	/* Release: whoever finds these two right sees nothing of an earlier thread. */
	atomic_thread_fence(memory_order_release);
	locker->process = slot->process;
	locker->tid = slot->tid;
}

static bool find_own(uint32_t epoch)
{
	struct session_thread *slot;

	if (is_own_current())
		return own->epoch == epoch;
	slot = ring_join();
	if (!slot || generation_epoch(ring.generation) != epoch || !recorder.map.config.locks)
		return false;
	own = &recorder.map.lockers[slot - recorder.map.threads];
	begin_locker(own, slot, epoch);
	atomic_signal_fence(memory_order_seq_cst);
	own_generation = ring.generation;
	return true;
}

/* Returned through memory, its flags would stall every reader. */
static inline __attribute__((always_inline)) struct lock_state
state_of(uintptr_t lock, enum lock_operation operation)
{
	if (operation == LOCK_READER || operation == LOCK_WRITER ||
	    operation == LOCK_RELEASE_RWLOCK)
		return rwlock_state((const void *)lock, operation == LOCK_READER);
	return operation == LOCK_TRY ? (struct lock_state){ 0 } : mutex_state((const void *)lock);
}

static bool is_long(uint64_t ticks)
{
	return ticks >= recorder.map.header->fold.long_hold;
}

/* Without optimisation the caller is a wrapper in a wrapper, but all have frame pointers. */
static void find_outer(uint64_t *outer, struct frame_pointers frame)
{
	struct peeker peeker;
	uintptr_t saved[2]; /* a frame pointer and a return address */

	peeker_init(&peeker, frame.sp, false, NULL);
	for (unsigned i = 0; i < LOCK_FRAMES && frame.fp - frame.sp < WRAPPER_FRAME; i++) {
		if (peek(&peeker, saved, frame.fp, sizeof(saved)))
			break;
		outer[i] = position_in_module(edge_caller(saved[1]));
		frame = (struct frame_pointers){ frame.fp + sizeof(saved), saved[0] };
	}
}

static void write_event(enum lock_event_kind kind, const struct lock_hold *hold, uint32_t holder,
                        struct frame_pointers frame)
{
	uint64_t time = hold->since ? ticks_elapsed(hold->since, clock_read()) : LOCK_UNKNOWN_TIME;
	struct lock_record record = { .body = lock_event_of(hold->use, time, hold->flags) };

	record.body.holder = holder;
	find_outer(record.body.outer, frame);
	own->events++;
	ring_write_payload(own->epoch, EVENT_LOCK, kind, &record.head, sizeof(record.body));
}

/* Positions take a search, so they come from the tally if they can. */
static struct lock_use use_of(uintptr_t lock, uintptr_t return_address)
{
	const struct lock_use *use = &tally_get(own, lock, return_address)->use;

	return (struct lock_use){
		lock, return_address, use->address ? use->position : position_in_module(lock),
		use->return_address ? use->caller : position_in_module(edge_caller(return_address))
	};
}

/* The count is read once, since a signal handler may take locks too. */
static struct lock_hold *find_hold(uintptr_t lock)
{
	for (uint32_t at = min(own->hold_count, LOCKER_HOLDS); at--;)
		if (own->holds[at].use.address == lock)
			return &own->holds[at];
	return NULL;
}

static void remove_hold(struct lock_hold *hold)
{
	uint32_t at = (uint32_t)(hold - own->holds), count = min(own->hold_count, LOCKER_HOLDS);

	for (; at + 1 < count; at++)
		own->holds[at] = own->holds[at + 1];
	own->hold_count = at;
}

static struct lock_hold *add_hold(void)
{
	uint32_t at;

	if (own->hold_count >= LOCKER_HOLDS)
		remove_hold(own->holds);
	at = min(own->hold_count, LOCKER_HOLDS - 1);
	own->hold_count = at + 1;
	return &own->holds[at];
}

static void end_hold(struct lock_hold *hold, struct lock_state state, struct frame_pointers frame)
{
	uint64_t now = clock_read(), ticks = hold->since ? ticks_elapsed(hold->since, now) : 0;
	struct lock_tally *tally;

	hold->flags |= state.shared ? LOCK_SHARED : 0;
	if (state.awaited || is_long(ticks)) {
		write_event(LOCK_HELD, hold, 0, frame);
		return;
	}
	tally = tally_get(own, hold->use.address, hold->use.return_address);
	tally->count++;
	tally->ticks += ticks;
	tally->flags = tally->use.address ? hold->flags & LOCK_SHARED : 0;
	own->last = now;
}

/* Returns the return address of the call that took the lock, or else this one's. */
static uintptr_t release(uintptr_t lock, uintptr_t return_address, enum lock_operation operation,
                         struct frame_pointers frame)
{
	struct lock_state state = state_of(lock, operation);
	struct lock_hold *hold = find_hold(lock);

	if (state.nested)
		return return_address;
	if (!hold) {
		end_hold(&(struct lock_hold){ .use = use_of(lock, return_address) }, state, frame);
		return return_address;
	}
	return_address = hold->use.return_address;
	if (operation == LOCK_RELEASE_RWLOCK && hold->again) {
		hold->again--;
		return return_address;
	}
	end_hold(hold, state, frame);
	remove_hold(hold);
	return return_address;
}

static bool must_wait(struct lock_state state, enum lock_operation operation)
{
	return operation < LOCK_TRY && state.taken &&
	       !(state.recursive && state.holder == (uint32_t)own->tid);
}

/* A wrapper counts as a try. The attempt that it makes takes over from that. */
static bool is_in_wrapper(uintptr_t lock, struct frame_pointers frame)
{
	const struct lock_attempt *attempt = &own->attempt;

	return attempt->sp - frame.sp < WRAPPER_FRAME && attempt->operation == LOCK_TRY &&
	       attempt->hold.use.address == lock;
}

static void begin_attempt(uintptr_t lock, uintptr_t return_address, enum lock_operation operation,
                          struct frame_pointers frame)
{
	struct lock_attempt *attempt = &own->attempt;
	uint64_t now = clock_read();
	struct lock_state state;

	if (tallies_are_due(own, now)) {
		tallies_write(own);
		now = clock_read();
	}
	state = state_of(lock, operation);
	own->calls++;
	if (attempt->sp && attempt->waits)
		own->interrupted = *attempt;
	attempt->hold.use = use_of(lock, return_address);
	attempt->hold.flags =
		(state.shared ? LOCK_SHARED : 0) | (operation == LOCK_READER ? LOCK_READS : 0);
	attempt->operation = operation;
	attempt->waits = must_wait(state, operation);
	if (attempt->waits) {
		attempt->hold.since = 0;
		write_event(LOCK_WAITS, &attempt->hold, state.holder, frame);
		now = clock_read();
	}
	attempt->hold.since = now;
	attempt->sp = frame.sp;
}

uintptr_t lock_enter(uint32_t epoch, enum lock_operation operation, const struct site *site,
                     uintptr_t return_address, uintptr_t sp, const struct arch_registers *registers)
{
	uintptr_t lock =
		arch_general_register(registers, operation == LOCK_CONDITION ? ARCH_SECOND_ARGUMENT
	                                                                     : ARCH_FIRST_ARGUMENT);
	struct frame_pointers frame = { sp, arch_frame_pointer(registers) };
	uintptr_t taker = return_address;
	struct edge *edge;

	if (!find_own(epoch))
		return site->body;
	if (operation >= LOCK_RELEASE_MUTEX)
		taker = release(lock, return_address, operation, frame);
	else if (is_in_wrapper(lock, frame))
		taker = own->attempt.hold.use.return_address;
	if (operation == LOCK_RELEASE_MUTEX || operation == LOCK_RELEASE_RWLOCK)
		return site->body;
	edge = edge_get(&lock_client, site->body, return_address);
	if (!edge) {
		recorder_status()->without_edge++;
		return site->body;
	}
	begin_attempt(lock, taker, operation, frame);
	return edge_thunk(edge);
}

/* Another thread may have got in after the look at the lock. That leaves a mark on it. */
static bool lost_race(const struct lock_attempt *attempt, struct lock_state state)
{
	return attempt->operation < LOCK_TRY && state.awaited &&
	       is_long(ticks_elapsed(attempt->hold.since, clock_read()));
}

/* A lock that is listed already has been taken again, or else was released unseen. */
static void take(const struct lock_attempt *attempt)
{
	struct lock_hold *hold = find_hold(attempt->hold.use.address);

	if (hold && (attempt->operation == LOCK_READER || attempt->operation == LOCK_TRY)) {
		hold->again++;
		return;
	}
	hold = hold ?: add_hold();
	*hold = (struct lock_hold){ attempt->hold.use, clock_read(), attempt->hold.flags, 0 };
}

/*
 * A thread that times out or is cancelled in a wait for a condition has the mutex back. C11's code
 * for a timeout is none that pthread_cond_wait() returns.
 */
static bool has_lock(enum lock_operation operation, int error)
{
	return !error || error == EOWNERDEAD ||
	       (operation == LOCK_CONDITION &&
	        (error == ETIMEDOUT || error == thrd_timedout || error == ECANCELED));
}

static void finish_attempt(struct frame_pointers frame, int error)
{
	WRITER_SECTION();
	struct lock_state state = { 0 };
	struct lock_attempt attempt, *noted;
	bool holds;

	if (!is_own_current())
		return;
	noted = own->attempt.sp == frame.sp ? &own->attempt : &own->interrupted;
	/* The arena may go at any moment. If the note is there afterwards, the copy is whole. */
	attempt = *noted;
	atomic_signal_fence(memory_order_seq_cst);
	if (noted->sp != frame.sp || !epoch_is_on(own->epoch))
		return;
	holds = has_lock(attempt.operation, error);
	noted->sp = 0;
	if (holds)
		state = state_of(attempt.hold.use.address, attempt.operation);
	if (attempt.waits || lost_race(&attempt, state))
		write_event(LOCK_WAITED, &attempt.hold, 0, frame);
	if (holds && !state.nested)
		take(&attempt);
}

void lock_leave(uintptr_t sp, const struct arch_registers *registers)
{
	finish_attempt((struct frame_pointers){ sp, arch_frame_pointer(registers) },
	               (int)arch_general_register(registers, ARCH_RESULT));
}

static void lock_unwind(struct edge *edge, uintptr_t sp)
{
	(void)edge;
	finish_attempt((struct frame_pointers){ sp, 0 }, ECANCELED);
}

const struct edge_client lock_client = { .exit = record_lock_exit, .unwind = lock_unwind };
