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
/* An open call with no more events is left as it is, since a group of its own would cost more. */
#define YOUNG_EVENTS 384U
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

static uint64_t duration(struct event start, struct event end)
{
	return ticks_elapsed(start.stamp, end.stamp);
}

/* As event_kind(), in one load. */
static inline uint32_t kind_at(const struct event *event)
{
	return ((const uint8_t *)&event->stamp)[EVENT_TIME_BITS / 8];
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

/*
 * The calls that are open, as far as they may yet be folded. Until a call ends, its place in
 * scratch.exits holds the @top from before it.
 */
struct nesting {
	uint32_t at;  /* the next event */
	uint32_t top; /* the innermost call's entry */
	uint32_t depth;
};

/* An event that must stay keeps all the calls around it. */
static void match_one(struct pass *pass, struct nesting *now)
{
	struct event event = pass->events[now->at], top = pass->events[now->top & SLOT_MASK];
	uint16_t *exits = pass->scratch->exits;

	if (event_kind(event) == EVENT_ENTRY) {
		now->depth = lies_under(pass, top, event) ? now->depth : 0;
		exits[now->at] = (uint16_t)now->top;
		now->top = now->at;
		now->depth = starts_stack(pass, event) ? 0 : now->depth + 1;
	} else if (is_exit(event) && now->depth && ends(pass, now->top, event)) {
		uint32_t entry = now->top & SLOT_MASK;

		now->top = exits[entry];
		now->depth--;
		exits[entry] = (uint16_t)now->at;
	} else {
		now->depth = belongs_to(pass, top, event) ? now->depth : 0;
		now->top |= event_kind(event) == EVENT_RELAY ? CONTINUES_RUN : 0;
	}
	now->at += (uint32_t)event_slots(event);
}

static inline bool is_same(struct event a, struct event b)
{
	return a.what == b.what && a.stamp == b.stamp;
}

/* Counted calls of one function often follow each other. Notes and returns where these end. */
static inline size_t match_repeats(const struct pass *pass, size_t at)
{
	const struct event first = pass->events[at], *last = &pass->events[at];
	const struct event *end = &pass->events[min(at + LONGEST_ROW, (size_t)pass->count)];

	while (end - last > 4 && is_same(last[1], first) && is_same(last[2], first) &&
	       is_same(last[3], first) && is_same(last[4], first))
		last += 4;
	return pass->scratch->exits[at] = (uint16_t)(last - pass->events);
}

/* In units of the stack pointer's last bit. */
static inline uint64_t distance(const struct event *above, const struct event *below)
{
	return (above->what >> EVENT_ID_BITS) - (below->what >> EVENT_ID_BITS);
}

/* The same for nearly all events, until one is not plain. Stamps are compared with their kinds. */
static __attribute__((noinline)) void match_plain(const struct pass *pass, struct nesting *now)
{
	const struct event *events = pass->events, *event = &events[now->at];
	const struct event *entry = &events[now->top & SLOT_MASK];
	uint16_t *exits = pass->scratch->exits;
	const uint64_t longest = pass->longest;
	size_t at = now->at, top = now->top, depth = now->depth;

	for (const size_t count = pass->count; at < count; at++, event++) {
		if (kind_at(event) == EVENT_ENTRY) {
			if (unlikely(distance(entry, event) - 1 >=
			             (COROUTINE_REACH >> EVENT_SP_SHIFT) - 1) &&
			    (depth || is_stack_end(edge_of(pass, *event))))
				break;
			exits[at] = (uint16_t)top;
			top = at;
			entry = event;
			depth++;
		} else if (likely(event->what == entry->what &&
		                  event->stamp - entry->stamp - ENTRY_TO_EXIT < longest && depth)) {
			uint16_t *exit = &exits[top & SLOT_MASK];

			top = *exit;
			*exit = (uint16_t)at;
			entry = &events[top & SLOT_MASK];
			depth--;
		} else if (kind_at(event) == EVENT_COUNTED) {
			at = match_repeats(pass, at);
			event = &events[at];
		} else if (kind_at(event) != EVENT_TAIL || distance(entry, event)) {
			break;
		}
	}
	*now = (struct nesting){ (uint32_t)at, (uint32_t)top, (uint32_t)depth };
}

/*
 * Notes where each call that can be folded ends. Returns where the outermost young call begins, or
 * else the end of the block.
 */
static uint32_t find_short_calls(struct pass *pass)
{
	struct nesting now = { 0 };
	uint32_t young = pass->count;

	for (match_plain(pass, &now); now.at < pass->count; match_plain(pass, &now))
		match_one(pass, &now);
	for (; now.depth && (now.top & SLOT_MASK) + YOUNG_EVENTS >= pass->count; now.depth--) {
		young = now.top & SLOT_MASK;
		now.top = pass->scratch->exits[young];
	}
	return young;
}

/* The same if only counted calls are to be folded. */
static uint32_t find_counted_calls(const struct pass *pass)
{
	for (size_t at = 0; at < pass->count; at += event_slots(pass->events[at]))
		if (event_kind(pass->events[at]) == EVENT_COUNTED)
			at = match_repeats(pass, at);
	return pass->count;
}

/*
 * The second half: counting them. Their events are nobody's to read any more, so the second word of
 * an open call's first event holds the path from before that call.
 */

struct path {
	uint32_t top; /* in bytes, where the innermost call's first event lies */
	uint32_t node;
};

static inline struct event *top_of(struct event *events, struct path path)
{
	return (struct event *)((char *)events + (path.top & SLOT_MASK * EVENT_SIZE));
}

/* Its @top has CONTINUES_RUN if that call has made a tail call to the one at @top. */
static inline struct path path_before(const struct event *top)
{
	return (struct path){ (uint32_t)top->what, (uint32_t)(top->what >> 32) };
}

/* @view is a copy of the pass's tree that can stay in registers. */
static inline struct fold_node *child_of(struct pass *pass, const struct fold_tree *view,
                                         uint32_t *node, uint32_t key)
{
	uint32_t parent = *node;

	if (likely(fold_recall(view, parent, key, node)))
		return &view->nodes[*node];
	*node = fold_child_slowly(&pass->tree, parent, key);
	return fold_at(view, *node);
}

static inline struct path open_call(struct pass *pass, const struct fold_tree *view,
                                    struct event *events, struct path path, struct event *event,
                                    uint32_t key)
{
	event->what = (uint64_t)path.node << 32 | path.top;
	child_of(pass, view, &path.node, key);
	return (struct path){ (uint32_t)((char *)event - (char *)events), path.node };
}

static inline struct path close_call(struct pass *pass, const struct fold_tree *view,
                                     struct event *events, struct path path,
                                     const struct event *end)
{
	const struct event *top = top_of(events, path);
	uint64_t ticks = duration(*top, *end);
	struct fold_node *leaf = child_of(pass, view, &path.node, fold_bucket(ticks));

	leaf->count++;
	leaf->time += ticks;
	return path_before(top);
}

/* As the nester's run_overlap(): a function that is in the run starts again in its place. */
static uint32_t run_overlap(const struct pass *pass, struct path path, uint32_t function)
{
	for (uint32_t length = 1; length < FOLD_SLOTS; length++) {
		if ((fold_at(&pass->tree, path.node)->key & EVENT_MAX_ID) == function)
			return length;
		path = path_before(top_of(pass->events, path));
		if (!(path.top & CONTINUES_RUN))
			break;
	}
	return 0;
}

static struct path count_tail(struct pass *pass, struct path path, struct event *event,
                              uint32_t function)
{
	path.top |= CONTINUES_RUN;
	for (uint32_t left = run_overlap(pass, path, function); left; left--)
		path = close_call(pass, &pass->tree, pass->events, path, event);
	return open_call(pass, &pass->tree, pass->events, path, event, function | FOLD_TAIL);
}

static struct path count_exit(struct pass *pass, struct path path, const struct event *event)
{
	for (uint32_t left = FOLD_SLOTS; left && path.top & CONTINUES_RUN; left--)
		path = close_call(pass, &pass->tree, pass->events, path, event);
	return path;
}

static __attribute__((noinline)) struct path count_other(struct pass *pass, struct path path,
                                                         struct event *event)
{
	struct fold_tree *tree = &pass->tree;

	switch (event_kind(*event)) {
	case EVENT_EXIT ... EVENT_LEAVE:
		path.top |= CONTINUES_RUN;
		return count_exit(pass, path, event);
	case EVENT_TAIL:
		return count_tail(pass, path, event, event_id(*event));
	case EVENT_RELAY:
		return count_tail(pass, path, event, function_of(pass, *event));
	case EVENT_UNTIMED:
		fold_count(tree, path.node, event_id(*event), 1);
		break;
	case EVENT_OVERHEAD:
		fold_add(tree, path.node, FOLD_OVERHEAD, 0, event_payload_size(*event));
		break;
	case EVENT_FOLDED:
		fold_merge(tree, path.node, event_id(*event));
		break;
	}
	return path;
}

static __attribute__((noinline)) void count_events(struct pass *pass, uint32_t root, uint32_t at,
                                                   uint32_t last)
{
	struct event *events = pass->events, *event = &events[at], *end = &events[last + 1];
	const struct fold_tree view = pass->tree;
	struct path path = { 0, root };

	while (event < end) {
		if (kind_at(event) == EVENT_ENTRY) {
			path = open_call(pass, &view, events, path, event,
			                 function_of(pass, *event));
			event++;
		} else if (likely(kind_at(event) == EVENT_EXIT)) {
			path = close_call(pass, &view, events, path, event);
			if (unlikely(path.top & CONTINUES_RUN))
				path = count_exit(pass, path, event);
			event++;
		} else if (kind_at(event) == EVENT_COUNTED) {
			size_t place = (size_t)(event - events);
			size_t count = 1 + ((pass->scratch->exits[place] - place) & SLOT_MASK);
			uint32_t node = path.node;

			child_of(pass, &view, &node, event_id(*event))->count += count;
			event += count;
		} else {
			size_t slots = event_slots(*event);

			path = count_other(pass, path, event);
			event += slots;
		}
	}
}

/* Pairs with the loads of it in drain.c and flight.c. */
static void publish_progress(const struct pass *pass)
{
	atomic_store_explicit(&pass->block->folding, block_progress(pass->read, pass->write),
	                      memory_order_release);
	atomic_thread_fence(memory_order_release);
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
	fold_at(&pass->tree, root)->end = end_of_group(pass, root, at, last);
	count_events(pass, root, at, last);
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
	uint32_t kind, last;

	if (at >= pass->count)
		return 0;
	kind = event_kind(pass->events[at]);
	last = pass->scratch->exits[at];
	if (kind == EVENT_COUNTED)
		return min(max(last, at) + 1, pass->count);
	if (kind == EVENT_UNTIMED && pass->longest)
		return at + 1;
	return kind == EVENT_ENTRY && pass->longest && last > at && last < pass->count ? last + 1
	                                                                               : 0;
}

/* Goes on from @end over the calls that are made from the same place as the next one. */
static uint32_t end_of_row(const struct pass *pass, uint32_t end)
{
	const struct event *events = pass->events, first = events[pass->read];
	uint32_t limit = min(pass->read + LONGEST_ROW, pass->count);

	while (end < limit) {
		uint32_t exit = pass->scratch->exits[end];

		if (exit >= pass->count)
			break;
		if (event_kind(events[end]) == EVENT_COUNTED)
			exit = max(exit, end);
		else if (event_kind(events[end]) != EVENT_ENTRY || !pass->longest ||
		         duration(first, events[end]) >= pass->span ||
		         event_sp(events[end]) != event_sp(first) || exit <= end)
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

/* In steps, since no event may be overwritten that a reader would still take from its old place. */
static void keep_until(struct pass *pass, uint32_t end)
{
	while (pass->read < end) {
		uint32_t read = pass->read, write = pass->write;
		uint32_t count = read == write ? end - read : min(end - read, read - write);

		for (uint32_t i = 0; i < count; i++)
			pass->events[write + i] = pass->events[read + i];
		pass->read += count;
		pass->write += count;
		publish_progress(pass);
	}
}

static void keep_next(struct pass *pass)
{
	struct event event = pass->events[pass->read];

	pass->group = event_kind(event) == EVENT_FOLDED ? pass->write : NO_GROUP;
	if (event_kind(event) == EVENT_COUNTED)
		keep_until(pass, end_of_short_call(pass, pass->read)); /* with its repeats */
	else
		keep_until(pass, min(pass->read + (uint32_t)event_slots(event), pass->count));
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

/* Whether the thread should go on in the block, going by what has been kept so far. */
static bool has_room(const struct pass *pass)
{
	return pass->write < FOLD_SLOTS / 4 && !pass->scratch->is_full;
}

/* Young calls wait for the next pass, unless there will be none. */
static bool run_pass(struct pass *pass)
{
	uint32_t young = pass->longest ? find_short_calls(pass) : find_counted_calls(pass);
	bool goes_on;

	pass->tree = annex_tree(pass->scratch);
	while (pass->read < pass->count && (pass->read < young || !has_room(pass)))
		if (!fold_next(pass))
			keep_next(pass);
	annex_save(pass->scratch, &pass->tree);
	goes_on = has_room(pass);
	keep_until(pass, pass->count);
	return goes_on;
}

bool fold_block(struct session_block *block)
{
	const struct session_map *map = &recorder.map;
	uint64_t head = atomic_load_explicit(&block->head, memory_order_relaxed);
	uint32_t state = BLOCK_OWN, epoch = recorder.epoch;
	bool goes_on;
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
	goes_on = pass.scratch && run_pass(&pass);
	if (!pass.scratch || recorder.epoch != epoch)
		return false;
	/* The new life foils a swap that was interrupted, and tells a copier to start again. */
	atomic_store_explicit(&block->head,
	                      align_down(head, BLOCK_LIFE) + BLOCK_LIFE + pass.write * EVENT_SIZE,
	                      memory_order_release);
	atomic_store_explicit(&block->folding, BLOCK_OWN, memory_order_release);
	ring.thread->folded_blocks++;
	return goes_on;
}
