/*
 * Groups of folded calls.
 *
 * A group is gathered whole, and then shown as if each of its paths were one call that lasts as
 * long as all of the path's together. These are laid end to end from the group's start, so they
 * nest and pass the filters as any call does.
 */
#include "trace/read/show.h"

static uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

bool group_add_path(struct decoder *decoder, const struct trace_edge *edge, struct cursor bytes)
{
	struct fold_group *group = &decoder->group;
	struct group_path path = { .edge = edge, .first = group->buckets.count };
	uint32_t deepest = group->paths.count ? array_last(&group->paths)->fold.depth + 1 : 0;

	path.fold.depth = cursor_up_to(&bytes, min(deepest, TRACE_MAX_DEPTH));
	path.fold.tail = cursor_varint(&bytes) & TRACE_FRAME_TAIL;
	path.fold.untimed = min(cursor_varint(&bytes), TRACE_MAX_FOLDED);
	path.fold.overhead_ns = cursor_varint(&bytes);
	path.fold.parked_ns = cursor_varint(&bytes);
	for (; cursor_left(&bytes) && !bytes.bad; path.fold.count++) {
		struct trace_bucket bucket = { .calls = cursor_varint(&bytes) };

		bucket.ns = cursor_varint(&bytes);
		if (!bucket.calls || bucket.calls > TRACE_MAX_FOLDED)
			return false;
		decoder_reserve(decoder, &group->buckets, group->buckets.count + 1);
		group->buckets.items[group->buckets.count++] = bucket;
		path.calls += bucket.calls;
		path.ns = add_saturating(path.ns, bucket.ns);
	}
	decoder_reserve(decoder, &group->paths, group->paths.count + 1);
	group->paths.items[group->paths.count++] = path;
	return !bytes.bad;
}

static uint64_t entry_cost(const struct decoder *decoder, const struct group_path *path)
{
	return cost_of_entries(decoder->cost, path->fold.tail ? 0 : path->calls,
	                       path->fold.untimed);
}

uint64_t group_total(const struct decoder *decoder, uint64_t *cost)
{
	uint64_t ns = 0;

	array_for_each(path, &decoder->group.paths) {
		if (path->fold.depth)
			continue;
		ns = add_saturating(ns, path->ns);
		*cost += entry_cost(decoder, path);
	}
	return ns;
}

struct group_walk {
	struct decoder *decoder;
	struct stack *stack;
	uint64_t part, whole; /* of the group's time, that lies in the range */
	uint64_t limit_ns;
	struct trace_group shown;
};

static uint64_t share_of(const struct group_walk *walk, uint64_t number)
{
	if (walk->part == walk->whole)
		return number;
	return (uint64_t)(((unsigned __int128)number * walk->part + walk->whole / 2) / walk->whole);
}

/* Leaves the calls that are long enough, and their share of the time range. False if none. */
static bool narrow(const struct group_walk *walk, struct group_path *path)
{
	struct trace_bucket *buckets =
		path->fold.count ? walk->decoder->group.buckets.items + path->first : NULL;
	uint64_t min_ns = walk->decoder->filtering.filter->min_ns, seen = 0, ns = 0;
	size_t kept = 0;

	path->calls = 0;
	for (size_t i = 0; i < path->fold.count; i++) {
		struct trace_bucket bucket = buckets[i];
		uint64_t calls;

		if (bucket.ns / bucket.calls < min_ns)
			continue;
		seen += bucket.calls;
		ns = add_saturating(ns, bucket.ns);
		calls = share_of(walk, seen) - path->calls;
		if (!calls)
			continue;
		bucket.ns = (uint64_t)((unsigned __int128)bucket.ns * calls / bucket.calls);
		buckets[kept++] = (struct trace_bucket){ calls, bucket.ns };
		path->calls += calls;
	}
	path->ns = share_of(walk, ns);
	path->fold.buckets = buckets;
	path->fold.count = kept;
	path->fold.untimed = min_ns ? 0 : share_of(walk, path->fold.untimed);
	path->fold.calls = path->calls + path->fold.untimed;
	return path->fold.calls || path->ns;
}

static void add_absence(const struct group_walk *walk, struct absence absence)
{
	if (walk->decoder->filtered)
		filtering_absence(walk->stack, absence);
	else
		show_absence(walk->stack, absence);
}

static struct group_path *innermost(const struct group_walk *walk)
{
	const struct fold_group *group = &walk->decoder->group;

	return group->open.count ? &group->paths.items[*array_last(&group->open)] : NULL;
}

static void open_path(struct group_walk *walk, struct group_path *path)
{
	struct decoder *decoder = walk->decoder;
	struct group_path *caller = innermost(walk);
	struct stack *stack = walk->stack;
	struct opening call = { path->edge, stack->public.thread, NULL, stack->now,
		                TRACE_CALL_FOLDED | (path->fold.tail ? TRACE_CALL_TAIL : 0) };

	path->end_ns =
		stack->now + min(path->ns, (caller ? caller->end_ns : walk->limit_ns) - stack->now);
	path->cost = path->calls * decoder->cost.exit;
	if (caller)
		caller->cost += entry_cost(decoder, path);
	decoder_reserve(decoder, &decoder->group.open, decoder->group.open.count + 1);
	decoder->group.open.items[decoder->group.open.count++] =
		(size_t)(path - decoder->group.paths.items);
	if (decoder->filtered)
		filtering_open(decoder, stack, call);
	else
		show_enter(decoder, stack, call, stack->level);
	stack->level++;
}

static void close_path(struct group_walk *walk)
{
	struct group_path *path = innermost(walk);
	struct decoder *decoder = walk->decoder;
	struct stack *stack = walk->stack;
	uint64_t own_ns = path->end_ns - stack->now;
	struct absence absence = { .parked_ns = min(share_of(walk, path->fold.parked_ns), own_ns) };

	absence.overhead_ns =
		min(add_saturating(share_of(walk, path->fold.overhead_ns), path->cost / COST_UNIT),
	            own_ns - absence.parked_ns);
	add_absence(walk, absence);
	stack->now = path->end_ns;
	decoder->group.open.count--;
	decoder->group.leaving = &path->fold;
	decoder_close_call(decoder, stack, TRACE_END_RETURN);
}

void group_leave(struct decoder *decoder, struct trace_call *call)
{
	struct trace_group *shown = decoder->group.shown;
	const struct trace_call *caller = trace_caller(call);

	call->fold = decoder->group.leaving;
	shown->calls += call->fold->calls;
	shown->overhead_ns += call->overhead_ns;
	if (!caller || !(caller->flags & TRACE_CALL_FOLDED))
		shown->busy_ns += trace_call_ns(call);
	if (decoder->visitor.folds && decoder->visitor.leave)
		decoder->visitor.leave(decoder->visitor.context, call);
}

static void show_paths(struct group_walk *walk)
{
	struct fold_group *group = &walk->decoder->group;

	array_for_each(path, &group->paths) {
		while (group->open.count > path->fold.depth)
			close_path(walk);
		if (group->open.count == path->fold.depth && narrow(walk, path))
			open_path(walk, path);
	}
	while (group->open.count)
		close_path(walk);
}

void group_show(struct decoder *decoder, struct stack *stack, uint64_t start_ns, uint64_t parked_ns)
{
	uint64_t end_ns = stack->now, from_ns = max(start_ns, decoder->filtering.from_ns);
	uint64_t to_ns = min(end_ns, decoder->filtering.to_ns);
	struct group_walk walk = {
		decoder,         stack,
		to_ns - from_ns, end_ns - start_ns,
		to_ns,           { .stack = &stack->public, .start_ns = from_ns, .end_ns = to_ns }
	};

	if (from_ns <= to_ns && !stack->past) {
		parked_ns = min(share_of(&walk, parked_ns), walk.part);
		walk.limit_ns -= parked_ns;
		decoder->group.shown = &walk.shown;
		stack->now = from_ns;
		show_paths(&walk);
		stack->now = end_ns;
		add_absence(&walk, (struct absence){ .parked_ns = parked_ns });
	}
	walk.shown.call = stack->calls.count ? array_last(&stack->calls) : NULL;
	if ((walk.shown.calls || walk.shown.busy_ns) && decoder->visitor.group)
		decoder->visitor.group(decoder->visitor.context, &walk.shown);
	group_forget(decoder);
}

void group_forget(struct decoder *decoder)
{
	decoder->group.paths.count = decoder->group.buckets.count = 0;
	decoder->group.span_ns = 0;
}

void group_free(struct decoder *decoder)
{
	array_free(&decoder->group.paths);
	array_free(&decoder->group.buckets);
	array_free(&decoder->group.open);
}
