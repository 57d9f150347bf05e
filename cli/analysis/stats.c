#include "cli/analysis/stats.h"

#include "cli/base/units.h"
#include "trace/read/name.h"

static void count_cut(struct call_stats *stats, const struct trace_call *call)
{
	if (call->flags & TRACE_CALL_CLIPPED) {
		stats->clipped++;
	} else if (call->flags & TRACE_CALL_UNTIMED || call->end == TRACE_END_TAIL) {
		stats->untimed++;
	} else {
		stats->unfinished++;
		stats->lost += call->end == TRACE_END_LOST;
	}
}

/* Joined traces are read as one, so the call's first piece may be here already. */
static void count_continued(struct call_stats *stats)
{
	if (stats->unfinished > stats->lost) {
		stats->unfinished--;
		stats->calls--;
	} else {
		stats->continued++;
	}
}

void durations_add(struct histogram *durations, const struct trace_call *call)
{
	if (likely(!(call->flags & TRACE_CALL_FOLDED))) {
		histogram_add(durations, trace_call_ns(call));
		return;
	}
	for (size_t i = 0; i < call->fold->count; i++)
		histogram_add_many(durations, call->fold->buckets[i].calls,
		                   call->fold->buckets[i].ns);
}

void call_stats_add(struct call_stats *stats, const struct trace_call *call)
{
	uint64_t ns = trace_call_ns(call);

	call_stats_add_time(stats, call, ns);
	if (unlikely(call->flags & TRACE_CALL_PARTIAL)) {
		stats->partial++;
		return;
	}
	stats->calls += trace_call_count(call);
	if (unlikely(call->flags & TRACE_CALL_CONTINUED)) {
		count_continued(stats);
		ns += call->earlier_ns;
	}
	if (unlikely(call->flags & TRACE_CALL_FOLDED)) {
		stats->untimed += call->fold->untimed;
		durations_add(&stats->durations, call);
	} else if (likely(trace_call_end_was_seen(call))) {
		histogram_add(&stats->durations, ns);
	} else {
		count_cut(stats, call);
	}
}

void call_stats_merge(struct call_stats *into, const struct call_stats *from)
{
	uint64_t joined =
		min(from->continued, into->unfinished) + min(into->continued, from->unfinished);

	into->calls += from->calls - joined;
	into->continued = 0;
	into->total_ns += from->total_ns;
	into->self_ns += from->self_ns;
	into->overhead_ns += from->overhead_ns;
	into->off_cpu_ns += from->off_cpu_ns;
	into->unfinished += from->unfinished - joined;
	into->lost += from->lost;
	into->clipped += from->clipped;
	into->untimed += from->untimed;
	into->partial += from->partial;
	into->lacks |= from->lacks;
	histogram_merge(&into->durations, &from->durations);
}

/* Losses strike long calls first, so the calls that they spare are the fast ones. */
bool call_stats_has_typical(const struct call_stats *stats)
{
	return stats->durations.count && stats->durations.count >= stats->lost;
}

uint64_t call_stats_percentile(const struct call_stats *stats, double percent)
{
	return call_stats_has_typical(stats) ? histogram_percentile(&stats->durations, percent) : 0;
}

uint64_t call_stats_mean(const struct call_stats *stats)
{
	return call_stats_has_typical(stats) ? stats->durations.sum / stats->durations.count : 0;
}

bool call_stats_is_complete(const struct call_stats *stats)
{
	return !(stats->lacks || stats->untimed || stats->partial || stats->unfinished ||
	         stats->clipped);
}

static void mark(char **marks, uint64_t count, const char *word)
{
	char *more = xasprintf("%s%s[%s%s%s]", *marks, **marks ? " " : "",
	                       count ? format_count(count).text : "", count ? " " : "", word);

	free(*marks);
	*marks = more;
}

char *call_stats_marks(const struct call_stats *stats)
{
	char *marks = xstrdup("");

	if (stats->untimed)
		mark(&marks, 0, stats->untimed == stats->calls ? "untimed" : "some untimed");
	if (stats->partial)
		mark(&marks, 0, "partial");
	if (stats->unfinished)
		mark(&marks, stats->unfinished, "unfinished");
	if (stats->clipped)
		mark(&marks, stats->clipped, "clipped");
	if (stats->lacks & LACKS_DROPPED)
		mark(&marks, 0, "dropped");
	if (stats->lacks & LACKS_LOST)
		mark(&marks, 0, "events lost");
	return marks;
}

char *row_marks(const char *aliases, const struct call_stats *stats)
{
	char *also = alias_mark(aliases), *marks = call_stats_marks(stats);
	char *both = xasprintf("%s%s%s", also, *marks ? " " : "", marks);

	free(also);
	free(marks);
	return both;
}

char *function_marks(const struct trace_function *function, const struct call_stats *stats)
{
	char *aliases = alias_names(function->name, function->aliases);
	char *marks = row_marks(aliases, stats);

	free(aliases);
	return marks;
}

unsigned int trace_lacks(const struct trace *trace, const struct trace_function *function)
{
	bool lossy = trace->run.lost_events || trace->cut || trace->damaged_chunks;

	return (function && function->dropped ? LACKS_DROPPED : 0U) | (lossy ? LACKS_LOST : 0U);
}
