#include "cli/analysis/profile.h"

static uint64_t row_key(const struct tally_row *row)
{
	uint64_t split = row->thread ? row->thread->index : row->site ? row->site->index : 0;

	return (uint64_t)row->inherited << 63 | split << 32 |
	       (row->function ? row->function->index : UINT32_MAX);
}

/* Most functions have one row, so a row enters the map only when another becomes the latest. */
struct call_stats *tally_like(struct tally *tally, const struct tally_row *like)
{
	const struct trace_function *function = like->function;
	uint32_t *latest = function ? array_at(&tally->latest, function->index) : &tally->outside;

	if (*latest && row_key(&tally->rows.items[*latest - 1]) != row_key(like)) {
		trace_map_put(&tally->row_numbers, row_key(&tally->rows.items[*latest - 1]),
		              *latest);
		*latest = (uint32_t)trace_map_get(&tally->row_numbers, row_key(like));
	}
	if (!*latest) {
		array_push(&tally->rows, *like)->stats = (struct call_stats){ 0 };
		*latest = (uint32_t)tally->rows.count;
	}
	return &tally->rows.items[*latest - 1].stats;
}

struct call_stats *tally_at(struct tally *tally, const struct trace_function *function,
                            const struct trace_thread *thread, const struct trace_edge *site)
{
	return tally_like(
		tally, &(struct tally_row){ .function = function, .thread = thread, .site = site });
}

static inline struct call_stats *known_stats(const struct tally *tally, uint32_t function,
                                             const struct trace_thread *thread)
{
	struct tally_row *row;

	if (unlikely(function >= tally->latest.count || !tally->latest.items[function]))
		return NULL;
	row = &tally->rows.items[tally->latest.items[function] - 1];
	return likely(row->thread == thread && !row->inherited) ? &row->stats : NULL;
}

static inline struct call_stats *stats_of(struct tally *tally, const struct trace_call *call)
{
	const struct trace_thread *thread = tally->by_thread ? call->thread : NULL;

	if (unlikely(call->flags & TRACE_CALL_INHERITED))
		return tally_like(tally, &(struct tally_row){ .function = call->function,
		                                              .thread = thread,
		                                              .inherited = true });
	return known_stats(tally, call->function->index, thread)
	               ?: tally_at(tally, call->function, thread, NULL);
}

static void on_batch(void *context, const struct trace_batch *batch)
{
	struct tally *tally = context;
	const struct trace_thread *thread = tally->by_thread ? batch->thread : NULL;
	const struct trace_plain_call *end = batch->calls + batch->count;

	tally->max_depth = max(tally->max_depth, batch->max_depth);
	for (const struct trace_plain_call *call = batch->calls; call < end; call++) {
		struct call_stats *stats =
			known_stats(tally, call->function, thread)
				?: tally_at(tally, batch->functions[call->function], thread, NULL);

		stats->calls++;
		stats->self_ns += call->self_ns;
		stats->overhead_ns += call->overhead_ns;
		stats->total_ns += call->recursive ? 0 : call->ns;
		histogram_add(&stats->durations, call->ns);
	}
}

static void on_leave(void *context, struct trace_call *call)
{
	struct tally *tally = context;

	if (unlikely(call->depth >= tally->max_depth))
		tally->max_depth = call->depth + 1;
	call_stats_add(stats_of(tally, call), call);
}

static void on_untimed(void *context, struct trace_call *call)
{
	call_stats_add(stats_of(context, call), call);
}

static void on_pause(void *context, struct trace_call *call)
{
	if (call->children_ns || call->overhead_ns || call->off_cpu_ns)
		call_stats_add_time(stats_of(context, call), call, 0);
}

struct trace_visitor tally_visitor(struct tally *tally)
{
	return (struct trace_visitor){
		.context = tally,
		.leave = on_leave,
		.batch = on_batch,
		.untimed = on_untimed,
		.pause = on_pause,
		.folds = true,
	};
}

void tally_free(struct tally *tally)
{
	array_for_each(row, &tally->rows)
		histogram_free(&row->stats.durations);
	array_free(&tally->rows);
	array_free(&tally->latest);
	trace_map_free(&tally->row_numbers);
	tally->max_depth = tally->outside = 0;
}
