#include "record/fold.h"

#include "record/annex.h"
#include "record/recorder.h"
#include "record/ring.h"

/* How far below its caller a call may lie: on the thread's own stack, and among coroutines. */
#define HOME_REACH (1U << 20)
#define COROUTINE_REACH 2048U

#define SP_BITS (64 - EVENT_ID_BITS + EVENT_SP_SHIFT)
#define SLOT_MASK (FOLD_SLOTS - 1)
#define CONTINUES_RUN 0x8000U
#define NO_GROUP UINT32_MAX

/* The limits are doubled so often while a protected call fills a whole ring. */
#define DOUBLINGS 16

struct pass {
	struct session_block *block;
	struct event *events;
	uint32_t count;
	uint32_t read, write;
	uint32_t group;   /* where the last event written lies, if it is an EVENT_FOLDED */
	uint64_t longest; /* this and the span are in ticks */
	uint64_t span;
	uint64_t home, home_size; /* the part of the stack where HOME_REACH holds */
	const _Atomic uint64_t *edges;
	uint32_t edge_mask;
	struct fold_scratch *scratch;
	struct fold_tree tree;
};

static __thread struct {
	uintptr_t sp;   /* of the outermost protected call, or 0 */
	uint32_t since; /* ring_blocks_used() at its entry */
	uint32_t asked; /* snapshots, when the thread last looked */
	bool has_coroutines;
} own;

static uint64_t ticks_between(uint64_t start, uint64_t end)
{
	return (end - start) & EVENT_TIME_MASK;
}

/* A thread that moves to another CPU may find its clock a little behind. */
static uint64_t duration(struct event start, struct event end)
{
	uint64_t ticks = ticks_between(start.stamp, end.stamp);

	return likely(ticks <= EVENT_TIME_MASK / 2) ? ticks : 0;
}

static uint64_t edge_of(const struct pass *pass, struct event event)
{
	return atomic_load_explicit(&pass->edges[event_id(event) & pass->edge_mask],
	                            memory_order_relaxed);
}

static uint32_t function_of(const struct pass *pass, struct event event)
{
	return edge_of(pass, event) & EVENT_MAX_ID;
}

/* Whether @sp is at or below @above, on the same stack as far as addresses can tell. */
static bool is_within_reach(const struct pass *pass, uint64_t above, uint64_t sp)
{
	return likely(above - sp < COROUTINE_REACH) ||
	       (above - sp < HOME_REACH && above - pass->home < pass->home_size &&
	        sp >= pass->home);
}

/* The first half: which calls can be folded */

static bool lies_under(const struct pass *pass, struct event call, struct event event)
{
	return event_sp(call) != event_sp(event) &&
	       is_within_reach(pass, event_sp(call), event_sp(event));
}

static bool starts_stack(struct pass *pass, struct event entry)
{
	if (likely(edge_of(pass, entry) >> EVENT_ID_BITS != POSITION_STACK_END))
		return false;
	own.has_coroutines = true;
	pass->home_size = 0;
	return true;
}

/* Whether @event, which is no entry or exit, can be folded with the call that @top opened. */
static bool belongs_to(const struct pass *pass, struct event top, struct event event)
{
	switch (event_kind(event)) {
	case EVENT_TAIL:
	case EVENT_RELAY:
		return event_sp(top) == event_sp(event);
	case EVENT_UNTIMED:
		return lies_under(pass, top, event);
	case EVENT_FOLDED:
		return !event_sp(event) || lies_under(pass, top, event);
	case EVENT_OVERHEAD:
	case EVENT_ARGUMENTS:
	case EVENT_RESULT:
		return true;
	default:
		return false;
	}
}

static bool is_exit(struct event event)
{
	return event_kind(event) - EVENT_EXIT <= EVENT_LEAVE - EVENT_EXIT;
}

/* A call that has made a tail call may end by another edge, so there the address must do. */
static bool ends(const struct pass *pass, uint32_t open, struct event exit)
{
	struct event entry = pass->events[open & SLOT_MASK];

	return (entry.what == exit.what ||
	        (open & CONTINUES_RUN && event_sp(entry) == event_sp(exit))) &&
	       duration(entry, exit) < pass->longest;
}

/* Notes where each such call ends. An event that must stay keeps all the calls around it. */
static void find_short_calls(struct pass *pass)
{
	uint16_t *open = pass->scratch->open, *exits = pass->scratch->exits;
	const struct event *events = pass->events;
	uint32_t depth = 0, top = 0, count = pass->count;

	for (uint32_t at = 0; at < count; at++) {
		struct event event = events[at];

		if (event_kind(event) == EVENT_ENTRY) {
			exits[at] = 0;
			if (unlikely(!lies_under(pass, events[top & SLOT_MASK], event)))
				depth = 0;
			open[depth++] = (uint16_t)top;
			top = at;
			if (starts_stack(pass, event))
				depth = 0;
		} else if (likely(is_exit(event) && depth && ends(pass, top, event))) {
			exits[top & SLOT_MASK] = (uint16_t)at;
			top = open[--depth];
		} else if (event_kind(event) != EVENT_COUNTED) {
			if (!belongs_to(pass, events[top & SLOT_MASK], event))
				depth = 0;
			if (event_kind(event) == EVENT_RELAY)
				top |= CONTINUES_RUN;
			at += (uint32_t)event_slots(event) - 1;
		}
	}
}

/* The second half: counting them */

struct path {
	uint32_t node, depth;
};

static inline void open_call(struct pass *pass, struct path *path, uint32_t key, uint32_t open)
{
	pass->scratch->open[path->depth++ & SLOT_MASK] = (uint16_t)open;
	path->node = fold_child(&pass->tree, path->node, key);
}

/* Returns whether the call's run goes on outwards. */
static inline bool close_call(struct pass *pass, struct path *path, struct event end)
{
	uint32_t open = pass->scratch->open[--path->depth & SLOT_MASK];
	uint64_t ticks = duration(pass->events[open & SLOT_MASK], end);

	fold_add(&pass->tree, path->node, fold_bucket(ticks), 1, ticks);
	path->node = fold_at(&pass->tree, path->node)->parent;
	return open & CONTINUES_RUN && path->depth;
}

/* As the nester's run_overlap(): a function that is in the run starts again in its place. */
static uint32_t run_overlap(const struct pass *pass, struct path path, uint32_t function)
{
	for (uint32_t length = 1; path.depth; length++) {
		const struct fold_node *node = fold_at(&pass->tree, path.node);

		if ((node->key & EVENT_MAX_ID) == function)
			return length;
		if (!(pass->scratch->open[--path.depth & SLOT_MASK] & CONTINUES_RUN))
			break;
		path.node = node->parent;
	}
	return 0;
}

static struct path count_tail(struct pass *pass, struct path path, uint32_t at, uint32_t function)
{
	bool continues = true;

	for (uint32_t left = run_overlap(pass, path, function); left; left--)
		continues = close_call(pass, &path, pass->events[at]);
	open_call(pass, &path, function | FOLD_TAIL, continues ? at | CONTINUES_RUN : at);
	return path;
}

static __attribute__((noinline)) struct path count_unusual(struct pass *pass, struct path path,
                                                           uint32_t at)
{
	struct fold_tree *tree = &pass->tree;
	struct event event = pass->events[at];

	switch (event_kind(event)) {
	case EVENT_TAIL:
		return count_tail(pass, path, at, event_id(event));
	case EVENT_RELAY:
		return count_tail(pass, path, at, function_of(pass, event));
	case EVENT_UNTIMED:
		fold_count(tree, path.node, event_id(event), 1);
		break;
	case EVENT_OVERHEAD:
		fold_add(tree, path.node, FOLD_OVERHEAD, 0, event_payload_size(event));
		break;
	case EVENT_FOLDED:
		fold_merge(tree, path.node, event_id(event));
		break;
	}
	return path;
}

static void count_events(struct pass *pass, uint32_t root, uint32_t at, uint32_t last)
{
	const struct event *events = pass->events;
	struct path path = { root, 0 };

	for (; at <= last; at++) {
		struct event event = events[at];

		if (event_kind(event) == EVENT_ENTRY) {
			open_call(pass, &path, function_of(pass, event), at);
		} else if (likely(is_exit(event) && path.depth)) {
			while (close_call(pass, &path, event))
				;
		} else if (event_kind(event) == EVENT_COUNTED) {
			fold_count(&pass->tree, path.node, event_id(event), 1);
		} else {
			path = count_unusual(pass, path, at);
			at += (uint32_t)event_slots(event) - 1;
		}
	}
}

/* Pairs with the loads of it in drain.c and flight.c. */
static void publish_progress(const struct pass *pass)
{
	atomic_store_explicit(&pass->block->folding, block_progress(pass->read, pass->write),
	                      memory_order_release);
}

/* A call from higher up the stack may follow a longjmp, and so have another caller. */
static bool may_join(const struct pass *pass, struct event first)
{
	struct event group = pass->events[pass->group & SLOT_MASK];

	return pass->group != NO_GROUP &&
	       (!event_sp(first) || is_within_reach(pass, event_sp(group), event_sp(first))) &&
	       duration(group, first) < pass->span;
}

/* Folds the events from the next one to @last. False if there is no room for their counts. */
static bool fold_events(struct pass *pass, uint32_t last)
{
	uint32_t at = pass->read, root;
	struct event first = pass->events[at];
	bool joins = may_join(pass, first);

	if (!annex_reserve(pass->block, &pass->tree, 2 * (last - at) + 3))
		return false;
	if (joins)
		root = event_id(pass->events[pass->group]);
	else
		root = fold_root(&pass->tree,
		                 event_kind(first) << FOLD_KIND_SHIFT | event_id(first));
	pass->read = last + 1;
	publish_progress(pass);
	count_events(pass, root, at, last);
	if (!joins || event_sp(first) || !event_sp(pass->events[pass->group]))
		fold_at(&pass->tree, root)->end = event_ticks(pass->events[last]);
	if (!joins) {
		pass->group = pass->write++;
		pass->events[pass->group] = (struct event){
			(uint64_t)EVENT_FOLDED << EVENT_TIME_BITS | event_ticks(first),
			first.what - event_id(first) + root,
		};
	}
	return true;
}

/* The place after the call, or the counted calls, from @at on; or 0 if that has to stay. */
static uint32_t end_of_short_call(const struct pass *pass, uint32_t at)
{
	uint32_t last;

	if (at >= pass->count)
		return 0;
	if (event_kind(pass->events[at]) == EVENT_UNTIMED && pass->longest)
		return at + 1;
	for (last = at; last < pass->count && event_kind(pass->events[last]) == EVENT_COUNTED;)
		last++;
	if (last > at)
		return last;
	last = event_kind(pass->events[at]) == EVENT_ENTRY ? pass->scratch->exits[at] : 0;
	return last > at && last < pass->count ? last + 1 : 0;
}

/* Whether the next event is the arguments of a call that is to be folded. */
static bool is_spare(const struct pass *pass, struct event event)
{
	uint32_t at = pass->read + (uint32_t)event_slots(event);

	if (event_kind(event) != EVENT_ARGUMENTS || !end_of_short_call(pass, at))
		return false;
	return event_id(event) == (event_kind(pass->events[at]) == EVENT_ENTRY
	                                   ? function_of(pass, pass->events[at])
	                                   : event_id(pass->events[at]));
}

/* Returns false if the next event has to stay. */
static bool fold_next(struct pass *pass)
{
	struct event event = pass->events[pass->read];
	uint32_t end = end_of_short_call(pass, pass->read);

	if (end)
		return fold_events(pass, end - 1);
	if (event_kind(event) == EVENT_OVERHEAD && pass->group != NO_GROUP &&
	    annex_reserve(pass->block, &pass->tree, 1))
		fold_add(&pass->tree, event_id(pass->events[pass->group]), FOLD_OVERHEAD, 0,
		         event_payload_size(event));
	else if (!is_spare(pass, event))
		return false;
	pass->read += (uint32_t)event_slots(event);
	return true;
}

static void keep_next(struct pass *pass)
{
	struct event event = pass->events[pass->read];
	uint32_t end = min(pass->read + (uint32_t)event_slots(event), pass->count);

	pass->group = event_kind(event) == EVENT_FOLDED ? pass->write : NO_GROUP;
	while (pass->read < end)
		pass->events[pass->write++] = pass->events[pass->read++];
	publish_progress(pass);
}

/* The block as a whole */

void fold_protect(uintptr_t sp)
{
	if (sp < own.sp || !ring_is_joined())
		return;
	own.sp = sp;
	own.since = ring_blocks_used();
}

void fold_unprotect(uintptr_t sp)
{
	if (sp >= own.sp)
		own.sp = 0;
}

static uint64_t under_pressure(uint64_t ticks)
{
	uint32_t size = recorder.map.config.ring_blocks, used = ring_blocks_used() - own.since;

	if (used >= size)
		own.sp = 0;
	return min(ticks, EVENT_TIME_MASK >> DOUBLINGS) << (own.sp ? used * DOUBLINGS / size : 0);
}

/* A block that a snapshot may be about to copy has to stand still. */
static bool snapshot_is_new(void)
{
	const struct session_flight *flight = &recorder.map.header->flight;
	uint32_t asked = flight->asked, before = own.asked;

	own.asked = asked;
	return asked != before && asked != flight->served;
}

static void run_pass(struct pass *pass)
{
	pass->tree = annex_tree(pass->scratch);
	find_short_calls(pass);
	while (pass->read < pass->count)
		if (!fold_next(pass))
			keep_next(pass);
	annex_save(pass->scratch, &pass->tree);
}

bool fold_block(struct session_block *block)
{
	const struct session_map *map = &recorder.map;
	uint64_t head = atomic_load_explicit(&block->head, memory_order_relaxed);
	uint32_t state = BLOCK_OWN, epoch = recorder.epoch;
	struct pass pass = {
		.block = block,
		.events = block->events,
		.count = block_events(head),
		.group = NO_GROUP,
		.longest = under_pressure(map->header->fold.longest),
		.span = under_pressure(map->header->fold.span),
		.home = block->stack_low & ((UINT64_C(1) << SP_BITS) - 1),
		.home_size = own.has_coroutines ? 0 : block->stack_high - block->stack_low,
		.edges = map->edges,
		.edge_mask = session_edge_limit(&map->config) - 1,
	};

	if (snapshot_is_new() ||
	    !atomic_compare_exchange_strong(&block->folding, &state, block_progress(0, 0)))
		return false;
	pass.scratch = annex_open(block);
	if (pass.scratch)
		run_pass(&pass);
	if (!pass.scratch || recorder.epoch != epoch)
		return false;
	/* The new life foils a swap that was interrupted, and tells a copier to start again. */
	atomic_store_explicit(&block->head,
	                      align_down(head, BLOCK_LIFE) + BLOCK_LIFE + pass.write * EVENT_SIZE,
	                      memory_order_release);
	atomic_store_explicit(&block->folding, BLOCK_OWN, memory_order_release);
	ring.thread->folded_blocks++;
	return pass.write < FOLD_SLOTS / 4 && !pass.scratch->is_full;
}
