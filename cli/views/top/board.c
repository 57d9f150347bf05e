#include "cli/views/top/board.h"

#include <math.h>
#include <string.h>

#include "cli/base/text.h"
#include "cli/base/units.h"

#define FIGURES_WIDTH 58

const char *const board_order_words[] = { "self", "calls", "p99", "name", NULL };

struct board_row {
	const struct trace_function *function;
	const struct call_stats *stats;
	uint64_t key;
};

static void begin_thread(void *context, const struct trace_thread *thread)
{
	struct board *board = context;

	if (!board->trace->run.off_cpu)
		waits_begin(array_at(&board->waits, thread->index), (int)thread->tid);
}

/* Threads that sleep would otherwise outrank those that work. */
static void count_call(void *context, const struct trace_call *call)
{
	struct board *board = context;
	struct call_stats *stats = array_at(&board->current.functions, call->function->index);
	struct waits *waits = array_at(&board->waits, call->thread->index);

	call_stats_add(stats, call);
	if (call->flags & TRACE_CALL_FOLDED)
		waits_ran(waits, trace_call_self_ns(call));
	else if (!board->trace->run.off_cpu)
		stats->self_ns -=
			waits_guess(waits, (int)call->thread->tid, trace_call_self_ns(call));
}

struct trace_watcher board_watcher(struct board *board)
{
	return (struct trace_watcher){ board, count_call, begin_thread };
}

static void period_free(struct period *period)
{
	array_for_each(stats, &period->functions)
		histogram_free(&stats->durations);
	array_free(&period->functions);
}

void board_turn(struct board *board, uint64_t ns)
{
	period_free(&board->last);
	board->last = board->current;
	board->last.ns = ns;
	board->last.lost = board->trace->run.lost_events - board->whole.lost;
	board->current = (struct period){ 0 };
	for (size_t i = 0; i < board->last.functions.count; i++)
		call_stats_merge(array_at(&board->whole.functions, i),
		                 &board->last.functions.items[i]);
	board->whole.lost += board->last.lost;
	board->whole.ns += ns;
}

static bool is_shown(const struct board *board, const struct trace_function *function)
{
	return strstr(function->name, board->filter) ||
	       trace_function_matches(board->filter, function);
}

static uint64_t key_of(const struct board *board, const struct call_stats *stats)
{
	switch (board->order) {
	case BOARD_BY_SELF:
		return stats->self_ns;
	case BOARD_BY_CALLS:
		return stats->calls;
	case BOARD_BY_P99:
		return call_stats_percentile(stats, 99);
	default:
		return 0;
	}
}

static int compare_rows(const void *a, const void *b)
{
	const struct board_row *left = a, *right = b;

	if (left->key != right->key)
		return left->key < right->key ? 1 : -1;
	return strcmp(left->function->name, right->function->name);
}

static struct unit_text per_second(uint64_t count, const struct period *period)
{
	return format_count((uint64_t)llround((double)count * 1e9 / fmax((double)period->ns, 1)));
}

static char *row_name(const struct board_row *row, const struct period *period, size_t width)
{
	struct call_stats stats = *row->stats;
	char *marks, *whole, *name;

	stats.lacks =
		(row->function->dropped ? LACKS_DROPPED : 0U) | (period->lost ? LACKS_LOST : 0U);
	marks = function_marks(row->function, &stats);
	whole = xasprintf("%s%s", row->function->name, marks);
	name = text_shorten(whole, width);
	free(marks);
	free(whole);
	return name;
}

static char *row_text(const struct board_row *row, const struct period *period, size_t width)
{
	const struct call_stats *stats = row->stats;
	char *name = row_name(row, period,
	                      width ? max(width, (size_t)FIGURES_WIDTH + 8) - FIGURES_WIDTH : 0);
	char *text = xasprintf("%12s %12s %7.1f%% %10s %10s  %s", format_count(stats->calls).text,
	                       per_second(stats->calls, period).text,
	                       100 * (double)stats->self_ns / fmax((double)period->ns, 1),
	                       format_time(stats->self_ns).text,
	                       call_stats_has_typical(stats)
	                               ? format_time(call_stats_percentile(stats, 99)).text
	                               : "-",
	                       name);

	free(name);
	return text;
}

static char *summary_text(const struct board *board, const struct period *period, uint64_t calls)
{
	uint64_t overhead_ns = 0;
	size_t dropped = 0;

	array_for_each(stats, &period->functions)
		overhead_ns += stats->overhead_ns;
	array_for_each(note, &board->trace->notes)
		dropped += note->kind == TRACE_NOTE_DROPPED;
	return xasprintf("%s %s: %s calls/s, %s overhead, %s events lost, %zu functions dropped",
	                 period == &board->whole ? "all" : "last", format_time(period->ns).text,
	                 per_second(calls, period).text, format_time(overhead_ns).text,
	                 format_count(period->lost).text, dropped);
}

board_lines board_table(const struct board *board, const struct period *period, size_t rows,
                        size_t width)
{
	ARRAY(struct board_row) shown = { 0 };
	board_lines lines = { 0 };
	uint64_t calls = 0;

	for (size_t i = 0; i < period->functions.count; i++) {
		const struct call_stats *stats = &period->functions.items[i];
		const struct trace_function *function = board->trace->functions.items[i];

		calls += stats->calls;
		if ((stats->calls || stats->partial) && is_shown(board, function))
			array_push(&shown,
			           (struct board_row){ function, stats, key_of(board, stats) });
	}
	array_sort(&shown, compare_rows);
	array_push(&lines, summary_text(board, period, calls));
	array_push(&lines, xasprintf("%12s %12s %8s %10s %10s  %s", "Calls", "Calls/s", "Self %",
	                             "Self", "p99", "Function"));
	for (size_t i = 0; i < min(shown.count, rows); i++)
		array_push(&lines, row_text(&shown.items[i], period, width));
	array_free(&shown);
	return lines;
}

void board_lines_free(board_lines *lines)
{
	array_for_each(line, lines)
		free(*line);
	array_free(lines);
}

void board_free(struct board *board)
{
	period_free(&board->current);
	period_free(&board->last);
	period_free(&board->whole);
	array_free(&board->waits);
}
