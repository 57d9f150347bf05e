#include "record/call.h"

#include "arch_record.h"
#include "record/clock.h"
#include "record/edge_code.h"
#include "record/lifetime.h"
#include "record/lock.h"
#include "record/position.h"
#include "record/recorder.h"
#include "record/ring.h"
#include "record/thread_exit.h"
#include "record/values.h"
#include "record/watch.h"
#include "record/writers.h"

/* Adds to the flags of an edge, unless the next recording has cleared its tag. */
static void add_flags(struct edge *edge, uint32_t flags)
{
	uint32_t tag = atomic_load_explicit(&edge->tag, memory_order_relaxed);

	if (tag && (tag & flags) != flags)
		atomic_compare_exchange_strong(&edge->tag, &tag, tag | flags);
}

/* There are @registers if the function has returned. */
static void record_end(uint32_t kind, struct edge *edge, uintptr_t sp,
                       const struct arch_registers *registers)
{
	WRITER_SECTION();
	uint32_t epoch = recorder.epoch;
	/* Acquire: pairs with the store in edge_id(). */
	uint32_t tag = atomic_load_explicit(&edge->tag, memory_order_acquire);
	uint64_t end;

	/* Without an id the call began in an earlier recording. */
	if (!tag || !epoch_is_on(epoch))
		return;
	if (registers && tag & TAG_RESULT)
		record_result(epoch, tag & EVENT_MAX_ID, registers, sp);
	/* The call is timed between its two events, so it is at least as slow in the trace. */
	end = tag & TAG_WATCHED ? clock_read_exactly() : 0;
	ring_write(epoch, kind, tag & EVENT_MAX_ID, sp);
	if (tag & TAG_WATCHED)
		watch_leave(sp, end);
}

void record_hot_entry(const struct site *site, uintptr_t sp)
{
	WRITER_SECTION();
	uint32_t word = atomic_load_explicit(&site->function, memory_order_relaxed);

	if (epoch_is_on(recorder.epoch) && plan_is_only_watched(word >> EVENT_ID_BITS))
		watch_enter(word, sp, true);
}

void record_hot_exit(uintptr_t sp, uint64_t end)
{
	WRITER_SECTION();

	if (epoch_is_on(recorder.epoch))
		watch_leave(sp, end);
}

void record_leave(struct edge *edge, uintptr_t sp, const struct arch_registers *registers)
{
	if (edge->client == &lock_client) {
		lock_leave(sp, registers);
		return;
	}
	record_end(EVENT_EXIT, edge, sp, registers);
	/* Only an entry knows its site, so the next one is brought here. */
	if (!(edge->tag & TAG_SLOW) && edge_code_sample(edge))
		add_flags(edge, TAG_SLOW);
}

static void record_unwind(struct edge *edge, uintptr_t sp)
{
	record_end(EVENT_UNWIND, edge, sp, NULL);
}

const struct edge_client record_client = { .exit = record_exit, .unwind = record_unwind };

/* The id by which all processes of the recording know @key; 0 if there are no more. */
static uint32_t shared_id(uint64_t key)
{
	const struct session_map *map = &recorder.map;
	_Atomic uint32_t *cached =
		&map->header->edge_cache[(key * UINT64_C(0x9e3779b97f4a7c15) >> 40) %
	                                 SESSION_EDGE_CACHE];
	uint32_t id = atomic_load_explicit(cached, memory_order_acquire);

	if (id && id < session_edge_limit(&map->config) && map->edges[id] == key)
		return id;
	/* By a swap, since a thread that was held up may bring its id from an earlier recording. */
	do {
		if (map->header->edge_count >= session_edge_limit(&map->config) - 1)
			return 0;
		id = ++map->header->edge_count;
		if (id >= session_edge_limit(&map->config))
			return 0;
	} while (!atomic_compare_exchange_strong(&map->edges[id], &(uint64_t){ 0 }, key));
	if (id % OWN_EDGE_STEP == 0)
		recorder_first_use(&map->edges[id], 2 * OWN_EDGE_STEP * sizeof(key));
	/* Release: pairs with the load above, in any process, which then reads the key. */
	atomic_store_explicit(cached, id, memory_order_release);
	return id;
}

/*
 * Threads that race here may be given different ids. The first to be stored stands, since an exit
 * must show the id that its entry did.
 */
static uint32_t edge_id(uint32_t epoch, struct edge *edge, uint32_t function, uint32_t flags)
{
	uint32_t tag = atomic_load_explicit(&edge->tag, memory_order_acquire);
	uint32_t id;

	if (tag)
		return tag & EVENT_MAX_ID;
	id = shared_id(session_edge(function, position_of(edge_caller(edge->return_address))));
	if (recorder.epoch != epoch)
		return 0;
	if (!id || !atomic_compare_exchange_strong(&edge->tag, &tag, id | flags))
		return tag & EVENT_MAX_ID;
	if (recorder.epoch == epoch)
		return id;
	/* The next recording may have cleared the tags before that store. */
	atomic_compare_exchange_strong(&edge->tag, &(uint32_t){ id | flags }, 0);
	return 0;
}

/* The flags of the edges of the function with this @word. */
static uint32_t tag_flags(uint32_t word)
{
	uint32_t plan = word >> EVENT_ID_BITS;

	return (plan >> PLAN_WATCH_SHIFT ? TAG_SLOW | TAG_WATCHED : 0) |
	       (plan & PLAN_RESULT ? TAG_SLOW | TAG_RESULT : 0);
}

/* The function may have gained or lost its result, or the edge been made slow for one entry. */
static void follow_level(struct edge *edge, uint32_t flags)
{
	uint32_t tag = atomic_load_explicit(&edge->tag, memory_order_relaxed);
	uint32_t watched = tag & TAG_WATCHED ? TAG_SLOW | TAG_WATCHED : 0;

	if (tag && (tag & ~EVENT_MAX_ID) != (watched | flags))
		atomic_compare_exchange_strong(&edge->tag, &tag,
		                               (tag & EVENT_MAX_ID) | watched | flags);
}

/* The edge of a call, and its id or 0. The first call takes microseconds, and says so. */
static uint32_t find_edge(uint32_t epoch, const struct site *site, uint32_t word,
                          uintptr_t return_address, struct edge **found)
{
	struct edge *edge = edge_find(&record_client, site->body, return_address);
	uint64_t start = edge && edge->tag ? 0 : clock_read_exactly();
	uint32_t id;

	*found = edge = edge ?: edge_get(&record_client, site->body, return_address);
	id = edge ? edge_id(epoch, edge, word & EVENT_MAX_ID, tag_flags(word)) : 0;
	if (start && id)
		ring_write_overhead(epoch, start);
	if (id)
		follow_level(edge, tag_flags(word));
	return id;
}

/*
 * A tail call to a function whose return has to be looked at. That takes a thunk of its own, which
 * replaces the caller's and from now on sees the return for both.
 */
static uintptr_t relay(uint32_t epoch, const struct site *site, uint32_t word,
                       uintptr_t *return_address, uintptr_t sp, enum condition_outcome choice)
{
	const struct edge *caller = edge_at(*return_address);
	struct edge *edge;
	uint32_t id = find_edge(epoch, site, word, caller->return_address, &edge);
	bool watched = atomic_load_explicit(&caller->tag, memory_order_relaxed) & TAG_WATCHED;

	if (!id) {
		ring_write(epoch, EVENT_TAIL, word & EVENT_MAX_ID, sp);
		return site->body;
	}
	*return_address = caller->return_address;
	ring_write(epoch, EVENT_RELAY, id, sp);
	if (watched)
		add_flags(edge, TAG_SLOW | TAG_WATCHED);
	if (tag_flags(word) & TAG_WATCHED && choice != CHOICE_FAILED &&
	    (!watched || watch_is_sooner(word, sp)))
		watch_enter(word, sp, false);
	return edge_thunk(edge);
}

/* Without edge code, every call of a watched function comes here. A few of them are samples. */
static bool is_sample(uint32_t plan)
{
	static __thread uint32_t watched_calls;

	return plan == PLAN_TIMED ||
	       (plan_is_only_watched(plan) && !clock_tick && ++watched_calls % 127 == 0);
}

static void sample(uint32_t epoch, struct site *site, uint32_t plan, const struct edge *edge)
{
	uint64_t start;

	if (!is_sample(plan) || !edge_code_sample(edge))
		return;
	start = clock_read_exactly();
	edge_code_make(site, edge, plan != PLAN_TIMED);
	ring_write_overhead(epoch, start);
}

uintptr_t record_enter(struct site *site, uintptr_t *return_address, uintptr_t sp,
                       const struct arch_registers *registers)
{
	WRITER_SECTION();
	uint32_t epoch = recorder.epoch;
	uint32_t word = atomic_load_explicit(&site->function, memory_order_relaxed);
	uint32_t function = word & EVENT_MAX_ID, plan = word >> EVENT_ID_BITS & PLAN_MASK;
	uint32_t flags = tag_flags(word);
	struct edge *edge = edge_at(*return_address);
	bool tail_call = edge && edge->client == &record_client;
	enum lock_operation locking = plan_lock_operation(word >> EVENT_ID_BITS);
	enum condition_outcome choice = CHOICE_NONE;
	uint32_t id;

	if (!epoch_is_on(epoch)) {
		record_notice_end();
		if (plan == PLAN_TIMED || locking)
			return site->body;
	}
	if (ring_is_off_stack(sp))
		record_notice_other_stack();
	if (locking)
		return lock_enter(epoch, locking, site, *return_address, sp, registers);
	if (word >> EVENT_ID_BITS & PLAN_ARGUMENTS)
		choice = record_arguments(epoch, word, site_address(site), registers, sp);
	if (plan != PLAN_TIMED) {
		/* The function would take the thunk for its caller, so that call ends here. */
		if (tail_call && plan != PLAN_SKIP) {
			*return_address = edge->return_address;
			record_end(EVENT_LEAVE, edge, sp, NULL);
		}
		if (word >> EVENT_ID_BITS & PLAN_COUNTED)
			ring_write(epoch, EVENT_COUNTED, function, 0);
		if (plan == PLAN_UNTIMED)
			ring_write(epoch, EVENT_UNTIMED, function, sp);
		return site->body;
	}
	if (tail_call && flags)
		return relay(epoch, site, word, return_address, sp, choice);
	if (tail_call) {
		ring_write(epoch, EVENT_TAIL, function, sp);
		return site->body;
	}

	id = find_edge(epoch, site, word, *return_address, &edge);
	if (!id) {
		recorder_status()->without_edge += recorder.epoch == epoch;
		ring_write(epoch, EVENT_UNTIMED, function, sp);
		return site->body;
	}
	sample(epoch, site, word >> EVENT_ID_BITS, edge);
	ring_write(epoch, EVENT_ENTRY, id, sp);
	if (choice == CHOICE_MET)
		ring_write_payload(epoch, EVENT_PIN, 0, &(struct event){ 0 }, 0);
	if (flags & TAG_WATCHED && choice != CHOICE_FAILED)
		watch_enter(word, sp, false);
	if (position_is_in_libc(edge->return_address))
		thread_exit_watch();
	return edge_thunk(edge);
}
