#include "record/fold.h"

#include "record/annex.h"
#include "record/overwrite.h"
#include "record/recorder.h"
#include "record/ring.h"

/* How far below its caller a call may lie: on the thread's own stack, and among coroutines. */
#define HOME_REACH (1U << 20)
#define COROUTINE_REACH 2048U

#define SP_BITS (64 - EVENT_ID_BITS + EVENT_SP_SHIFT)
#define SLOT_MASK (FOLD_SLOTS - 1)
#define CONTINUES_RUN 0x8000U
#define ENTRY_TO_EXIT ((uint64_t)(EVENT_EXIT - EVENT_ENTRY) << EVENT_TIME_BITS)
#define LONGEST_ROW 256U /* of events that are counted in one step */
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
	uint32_t since; /* ring_blocks_used() at the entry of the protected call */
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

static bool is_stack_end(uint64_t edge)
{
	return edge >> EVENT_ID_BITS == POSITION_STACK_END;
}

static bool starts_stack(struct pass *pass, struct event entry)
{
	if (likely(!is_stack_end(edge_of(pass, entry))))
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
	case EVENT_COUNTED:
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

/* The calls that are open, as far as they may yet be folded. */
struct nesting {
	uint32_t at;  /* the next event */
	uint32_t top; /* the innermost call's entry */
	uint32_t depth;
};

/* An event that must stay keeps all the calls around it. */
static inline struct nesting match_one(struct pass *pass, struct nesting now)
{
	struct event event = pass->events[now.at], top = pass->events[now.top & SLOT_MASK];
	struct fold_scratch *scratch = pass->scratch;

	if (event_kind(event) == EVENT_ENTRY) {
		now.depth = lies_under(pass, top, event) ? now.depth : 0;
		scratch->exits[now.at] = 0;
		scratch->open[now.depth] = (uint16_t)now.top;
		now.top = now.at;
		now.depth = starts_stack(pass, event) ? 0 : now.depth + 1;
	} else if (is_exit(event) && now.depth && ends(pass, now.top, event)) {
		scratch->exits[now.top & SLOT_MASK] = (uint16_t)now.at;
		now.top = scratch->open[--now.depth];
	} else {
		now.depth = belongs_to(pass, top, event) ? now.depth : 0;
		now.top |= event_kind(event) == EVENT_RELAY ? CONTINUES_RUN : 0;
	}
	now.at += (uint32_t)event_slots(event);
	return now;
}

/* The same for nearly all events, until one is not plain. Stamps are compared with their kinds. */
static inline struct nesting match_plain(const struct pass *pass, struct nesting now)
{
	uint16_t *open = pass->scratch->open, *exits = pass->scratch->exits;
	const struct event *events = pass->events;
	const uint64_t longest = pass->longest;
	size_t at = now.at, top = now.top, depth = now.depth;

	for (const size_t count = pass->count; at < count; at++) {
		const struct event *event = &events[at], *entry = &events[top & SLOT_MASK];

		if (event_kind(*event) == EVENT_ENTRY) {
			if (event_sp(*entry) - event_sp(*event) - 1 >= COROUTINE_REACH - 1 &&
			    (depth || is_stack_end(edge_of(pass, *event))))
				break;
			exits[at] = 0;
			open[depth++] = (uint16_t)top;
			top = at;
		} else if (likely(event->stamp - entry->stamp - ENTRY_TO_EXIT < longest &&
		                  event->what == entry->what && depth)) {
			exits[top & SLOT_MASK] = (uint16_t)at;
			top = open[--depth];
		} else if (event_kind(*event) != EVENT_COUNTED) {
			break;
		}
	}
	return (struct nesting){ (uint32_t)at, (uint32_t)top, (uint32_t)depth };
}

/* Notes where each call that can be folded ends. */
static __attribute__((noinline)) void find_short_calls(struct pass *pass)
{
	struct nesting now = { 0 };

	while ((now = match_plain(pass, now)).at < pass->count)
		now = match_one(pass, now);
}

/* The second half: counting them */

struct path {
	uint32_t at; /* the next event */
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

static struct path count_tail(struct pass *pass, struct path path, uint32_t function)
{
	uint32_t at = path.at;
	bool continues = true;

	for (uint32_t left = run_overlap(pass, path, function); left; left--)
		continues = close_call(pass, &path, pass->events[at]);
	open_call(pass, &path, function | FOLD_TAIL, continues ? at | CONTINUES_RUN : at);
	return path;
}

static __attribute__((noinline)) void count_one(struct pass *pass, struct path *now)
{
	struct path path = *now;
	struct fold_tree *tree = &pass->tree;
	struct event event = pass->events[path.at];

	switch (event_kind(event)) {
	case EVENT_ENTRY:
		open_call(pass, &path, function_of(pass, event), path.at);
		break;
	case EVENT_EXIT ... EVENT_LEAVE:
		while (path.depth && close_call(pass, &path, event))
			;
		break;
	case EVENT_TAIL:
		path = count_tail(pass, path, event_id(event));
		break;
	case EVENT_RELAY:
		path = count_tail(pass, path, function_of(pass, event));
		break;
	case EVENT_UNTIMED:
	case EVENT_COUNTED:
		fold_count(tree, path.node, event_id(event), 1);
		break;
	case EVENT_OVERHEAD:
		fold_add(tree, path.node, FOLD_OVERHEAD, 0, event_payload_size(event));
		break;
	case EVENT_FOLDED:
		fold_merge(tree, path.node, event_id(event));
		break;
	}
	path.at += (uint32_t)event_slots(event);
	*now = path;
}

/* @view is a copy of the pass's tree that can stay in registers. */
static inline struct fold_node *child_of(struct pass *pass, const struct fold_tree *view,
                                         uint32_t *node, uint32_t key)
{
	uint32_t parent = *node;

	if (fold_recall(view, parent, key, node))
		return &view->nodes[*node];
	*node = fold_child_slowly(&pass->tree, parent, key);
	return fold_at(view, *node);
}

/* The same for nearly all events, until one is not plain. */
static __attribute__((noinline)) void count_plain(struct pass *pass, struct path *path, size_t last)
{
	const struct fold_tree view = pass->tree;
	const struct event *events = pass->events;
	uint16_t *open = pass->scratch->open;
	size_t at = path->at, depth = path->depth;
	uint32_t node = path->node;

	for (; at <= last; at++) {
		uint64_t stamp = events[at].stamp, ticks;
		uint32_t found = node;
		struct fold_node *leaf;

		if (stamp >> EVENT_TIME_BITS == EVENT_ENTRY) {
			child_of(pass, &view, &node, function_of(pass, events[at]));
			open[depth++ & SLOT_MASK] = (uint16_t)at;
		} else if (stamp >> EVENT_TIME_BITS == EVENT_EXIT) {
			ticks = stamp - events[open[(depth - 1) & SLOT_MASK] & SLOT_MASK].stamp -
			        ENTRY_TO_EXIT;
			/* One that a tail call entered has another kind, and so seems long. */
			if (unlikely(ticks >> 48 || !depth))
				break;
			leaf = child_of(pass, &view, &found, fold_bucket(ticks));
			leaf->count++;
			leaf->time += ticks;
			node = fold_at(&view, node)->parent;
			depth--;
		} else if (stamp >> EVENT_TIME_BITS == EVENT_COUNTED) {
			child_of(pass, &view, &found, event_id(events[at]))->count++;
		} else {
			break;
		}
	}
	*path = (struct path){ (uint32_t)at, node, (uint32_t)depth };
}

static void count_events(struct pass *pass, uint32_t root, uint32_t at, uint32_t last)
{
	struct path path = { at, root, 0 };

	for (count_plain(pass, &path, last); path.at <= last; count_plain(pass, &path, last))
		count_one(pass, &path);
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

/* A counted call's time is behind. */
static uint64_t end_of_group(const struct pass *pass, uint32_t root, uint32_t at, uint32_t last)
{
	uint64_t end = max(fold_at(&pass->tree, root)->end, event_ticks(pass->events[last]));

	while (event_sp(pass->events[at]) && last > at && !event_sp(pass->events[last]))
		last--;
	return max(end, event_ticks(pass->events[last]));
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
	fold_at(&pass->tree, root)->end = end_of_group(pass, root, at, last);
	if (!joins) {
		pass->group = pass->write++;
		pass->events[pass->group] = (struct event){
			(uint64_t)EVENT_FOLDED << EVENT_TIME_BITS | event_ticks(first),
			first.what - event_id(first) + root,
		};
	}
	return true;
}

/* The place after the call that begins at @at, or 0 if that has to stay. */
static uint32_t end_of_short_call(const struct pass *pass, uint32_t at)
{
	uint32_t last;

	if (at >= pass->count)
		return 0;
	if (event_kind(pass->events[at]) == EVENT_COUNTED ||
	    (event_kind(pass->events[at]) == EVENT_UNTIMED && pass->longest))
		return at + 1;
	if (event_kind(pass->events[at]) != EVENT_ENTRY || !pass->longest)
		return 0;
	last = pass->scratch->exits[at];
	return last > at && last < pass->count ? last + 1 : 0;
}

/* Goes on from @end over the calls that are made from the same place as the next one. */
static uint32_t end_of_row(const struct pass *pass, uint32_t end)
{
	const struct event *events = pass->events, first = events[pass->read];
	uint32_t limit = min(pass->read + LONGEST_ROW, pass->count);

	while (end < limit) {
		uint32_t exit = pass->scratch->exits[end];

		if (event_kind(events[end]) == EVENT_COUNTED)
			exit = end;
		else if (event_kind(events[end]) != EVENT_ENTRY || !pass->longest ||
		         duration(first, events[end]) >= pass->span ||
		         event_sp(events[end]) != event_sp(first) || exit <= end ||
		         exit >= pass->count)
			break;
		end = exit + 1;
	}
	return end;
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
		return fold_events(pass, end_of_row(pass, end) - 1);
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

static void unprotect(void)
{
	if (ring.protected_sp && ring_is_joined())
		atomic_store_explicit(&ring.thread->protected_from, 0, memory_order_release);
	ring.protected_sp = 0;
}

void fold_protect(uintptr_t sp)
{
	ring.protected_sp = max(ring.protected_sp, sp);
}

void fold_unprotect(uintptr_t sp)
{
	if (sp >= ring.protected_sp)
		unprotect();
}

void fold_begin_protection(void)
{
	struct session_thread *thread = ring.thread;

	if (ring.protected_sp % 2)
		return;
	atomic_store_explicit(&thread->protected_from, ring.protected_sp ? thread->taken_blocks : 0,
	                      memory_order_release);
	own.since = ring_blocks_used();
	ring.protected_sp -= ring.protected_sp != 0;
}

uint32_t fold_protected_blocks(void)
{
	return ring.protected_sp ? ring_blocks_used() - own.since + 1 : 0;
}

static uint64_t under_pressure(uint64_t ticks)
{
	uint32_t size = recorder.map.config.ring_blocks, used = ring_blocks_used() - own.since;

	if (used >= size)
		unprotect();
	return min(ticks, EVENT_TIME_MASK >> (DOUBLINGS + 2))
	       << (ring.protected_sp ? used * DOUBLINGS / size : 0);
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
	if (pass->longest)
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

	if (snapshot_is_new() || (map->config.overwrite && !overwrite_may_fold()) ||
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
