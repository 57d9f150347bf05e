#include "cli/views/report/changes.h"

#include <inttypes.h>

#include "cli/base/text.h"
#include "cli/base/units.h"

#define VALUE_WIDTH 11
#define CHANGE_WIDTH 12
#define RATIO_WIDTH 7
#define NAME_WIDTH 24 /* that a terminal keeps for a name, if it can */
#define VERDICTS_TOLD 10

static const char *const side_names[] = { "old", "new" };
static const char *const measure_keys[] = { "self_ns", "total_ns", "calls", "p50_ns", "p99_ns" };

static const char *const verdict_words[] = {
	[VERDICT_NONE] = "",
	[VERDICT_PASSED] = "passed",
	[VERDICT_SLOWER] = "slower",
	[VERDICT_TOO_FEW] = "too few calls",
	[VERDICT_TOO_SHORT] = "too short",
	[VERDICT_UNSTEADY] = "unsteady",
	[VERDICT_ONE_SIDE] = "on one side only",
};

struct change_table {
	const struct changes_view *view;
	bool shown[MEASURES];
	size_t width; /* before the name */
};

/* Sums have their change, and percentiles its ratio. What decides the order has both. */
static bool has_change(const struct change_table *table, enum measure measure)
{
	return measure < MEDIAN || measure == table->view->sort;
}

static bool has_ratio(const struct change_table *table, enum measure measure)
{
	return measure >= MEDIAN || measure == table->view->sort;
}

static void choose_columns(struct change_table *table, const struct comparison *comparison)
{
	const struct changes_view *view = table->view;
	const enum measure by_worth[] = { view->sort, MEDIAN, CALLS, SELF, P99, TOTAL };
	bool percentiles = view->percentiles || view->sort >= MEDIAN;

	array_for_each(change, &comparison->changes)
		percentiles |= min(change->timed[OLD], change->timed[NEW]) >= COMPARISON_MIN_CALLS;
	table->width = 2;
	for (size_t i = 0, count = 0; i < ARRAY_SIZE(by_worth); i++) {
		enum measure measure = by_worth[i];
		size_t width = table->width + VALUE_WIDTH +
		               (has_change(table, measure) ? CHANGE_WIDTH : 0) +
		               (has_ratio(table, measure) ? RATIO_WIDTH : 0);

		if (table->shown[measure] || (measure >= MEDIAN && !percentiles) ||
		    (count >= 2 && view->out->width && width + NAME_WIDTH > view->out->width))
			continue;
		table->shown[measure] = true;
		table->width = width;
		count++;
	}
}

static struct unit_text format_value(enum measure measure, uint64_t value)
{
	return measure == CALLS ? format_count(value) : format_time(value);
}

static bool is_known(const struct function_change *change, enum measure measure, enum side side)
{
	return measure < MEDIAN || change->timed[side];
}

static bool is_comparable(const struct function_change *change, enum measure measure)
{
	return is_known(change, measure, OLD) && is_known(change, measure, NEW);
}

static void print_change(struct out *out, const struct function_change *change,
                         enum measure measure)
{
	const uint64_t *values = change->values[measure];
	uint64_t distance = change_distance(change, measure);
	bool grew = values[NEW] > values[OLD];
	char *text = xasprintf("%c%s", grew ? '+' : '-', format_value(measure, distance).text);

	out_style(out, !distance ? STYLE_DIM : grew ? STYLE_RED : STYLE_GREEN);
	out_char(out, ' ');
	out_right(out,
	          !is_comparable(change, measure) ? "-"
	          : distance                      ? text
	                                          : "0",
	          CHANGE_WIDTH - 1);
	out_style(out, STYLE_PLAIN);
	free(text);
}

static void print_ratio(struct out *out, const struct function_change *change, enum measure measure)
{
	const uint64_t *values = change->values[measure];
	double ratio = (double)values[NEW] / (double)(values[OLD] ?: 1);

	if (!change->present[OLD] || !change->present[NEW])
		out_right(out, change->present[NEW] ? "new" : "gone", RATIO_WIDTH);
	else if (!values[OLD] || !is_comparable(change, measure))
		out_right(out, "-", RATIO_WIDTH);
	else if (ratio >= 10)
		out_printf(out, " %*.0fx", RATIO_WIDTH - 2, ratio);
	else
		out_printf(out, "%+*.0f%%", RATIO_WIDTH - 1, 100 * (ratio - 1));
}

static void print_side(struct out *out, const struct comparison *comparison, enum side side)
{
	const string_array *paths = &comparison->sides[side].paths;
	const struct function_change *all = &comparison->all;

	out_printf(out, "%s: %s in %s calls, ", side_names[side],
	           format_time(all->values[SELF][side]).text,
	           format_count(all->values[CALLS][side]).text);
	if (paths->count > 1)
		out_printf(out, "by the medians of %zu runs from ", paths->count);
	out_text(out, paths->items[0]);
	if (paths->count > 1)
		out_string(out, " on");
	if (all->overhead_ns[side])
		out_printf(out, " (without %s of overhead)",
		           format_time(all->overhead_ns[side]).text);
	out_char(out, '\n');
}

static void print_heading(const struct change_table *table)
{
	static const char *const titles[] = { "SELF", "TOTAL", "CALLS", "MEDIAN", "P99" };
	struct out *out = table->view->out;

	out_char(out, '\n');
	out_style(out, STYLE_BOLD);
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		if (!table->shown[measure])
			continue;
		out_right(out, titles[measure], VALUE_WIDTH);
		if (has_change(table, measure))
			out_right(out, "CHANGE", CHANGE_WIDTH);
		if (has_ratio(table, measure))
			out_right(out, "%", RATIO_WIDTH);
	}
	out_string(out, "  FUNCTION");
	out_style(out, STYLE_PLAIN);
	out_char(out, '\n');
}

static void print_row(const struct change_table *table, const struct function_change *change)
{
	char *marks = row_marks(change->aliases, &change->gaps);
	struct out *out = table->view->out;

	for (enum measure measure = 0; measure < MEASURES; measure++) {
		struct unit_text value = format_value(measure, change->values[measure][NEW]);

		if (!table->shown[measure])
			continue;
		out_char(out, ' ');
		out_right(out, is_known(change, measure, NEW) ? value.text : "-", VALUE_WIDTH - 1);
		if (has_change(table, measure))
			print_change(out, change, measure);
		if (has_ratio(table, measure))
			print_ratio(out, change, measure);
	}
	out_spaces(out, 2);
	out_name(out, change->name, table->width);
	out_text(out, marks);
	if (change->verdict > VERDICT_PASSED)
		out_printf(out, " [%s]", verdict_words[change->verdict]);
	out_char(out, '\n');
	free(marks);
}

static void print_table(const struct changes_view *view, const struct comparison *comparison)
{
	struct change_table table = { .view = view };

	choose_columns(&table, comparison);
	print_side(view->out, comparison, OLD);
	print_side(view->out, comparison, NEW);
	print_heading(&table);
	array_for_each(change, &comparison->changes)
		print_row(&table, change);
}

/* Each number after a comma, and in JSON after its key. */
static void print_numbers(struct out *out, const struct function_change *change, bool json)
{
	static const char *const prefixes[] = { "old", "new", "delta" };

	for (enum measure measure = 0; measure < MEASURES; measure++) {
		const uint64_t *values = change->values[measure];

		for (enum side column = 0; column <= SIDES; column++) {
			out_char(out, ',');
			if (json)
				out_printf(out, " \"%s_%s\": ", prefixes[column],
				           measure_keys[measure]);
			if (column == SIDES ? !is_comparable(change, measure)
			                    : !is_known(change, measure, column))
				out_string(out, json ? "null" : "");
			else if (column == SIDES)
				out_printf(out, "%s%" PRIu64, values[NEW] < values[OLD] ? "-" : "",
				           change_distance(change, measure));
			else
				out_u64(out, values[column]);
		}
	}
}

static void print_notes(struct out *out, const struct function_change *change, bool json)
{
	char *marks = call_stats_marks(&change->gaps);

	out_printf(out,
	           json ? ", \"old_overhead_ns\": %" PRIu64 ", \"new_overhead_ns\": %" PRIu64
	                  ", \"marks\": "
	                : ",%" PRIu64 ",%" PRIu64 ",",
	           change->overhead_ns[OLD], change->overhead_ns[NEW]);
	(json ? out_json : out_csv)(out, marks);
	out_printf(out, json ? ", \"verdict\": \"%s\"}" : ",%s\n", verdict_words[change->verdict]);
	free(marks);
}

static void print_csv(const struct changes_view *view, const struct comparison *comparison)
{
	struct out *out = view->out;

	out_string(out, "name");
	for (int measure = 0; measure < MEASURES; measure++)
		out_printf(out, ",old_%1$s,new_%1$s,delta_%1$s", measure_keys[measure]);
	out_string(out, ",old_overhead_ns,new_overhead_ns,marks,verdict\n");
	array_for_each(change, &comparison->changes) {
		out_csv(out, change->name);
		print_numbers(out, change, false);
		print_notes(out, change, false);
	}
}

static void print_json_side(struct out *out, const struct comparison *comparison, enum side side)
{
	const string_array *paths = &comparison->sides[side].paths;
	const struct function_change *all = &comparison->all;

	out_printf(out, "\"%s\": {\"path\": ", side_names[side]);
	out_json(out, paths->items[0]);
	array_for_each(path, paths) {
		out_string(out, path == paths->items ? ", \"paths\": [" : ", ");
		out_json(out, *path);
	}
	out_printf(out,
	           "], \"self_ns\": %" PRIu64 ", \"calls\": %" PRIu64 ", \"overhead_ns\": %" PRIu64
	           ", \"lost_events\": %" PRIu64 "},\n ",
	           all->values[SELF][side], all->values[CALLS][side], all->overhead_ns[side],
	           comparison->sides[side].lost_events);
}

static void print_json(const struct changes_view *view, const struct comparison *comparison)
{
	struct out *out = view->out;

	out_char(out, '{');
	print_json_side(out, comparison, OLD);
	print_json_side(out, comparison, NEW);
	out_string(out, "\"functions\": [");
	array_for_each(change, &comparison->changes) {
		out_printf(out,
		           "%s\n  {\"name\": ", change == comparison->changes.items ? "" : ",");
		out_json(out, change->name);
		print_numbers(out, change, true);
		print_notes(out, change, true);
	}
	out_string(out, "]}\n");
}

void changes_write(const struct changes_view *view, const struct comparison *comparison)
{
	static void (*const printers[])(const struct changes_view *, const struct comparison *) = {
		[SHEET_TABLE] = print_table,
		[SHEET_CSV] = print_csv,
		[SHEET_JSON] = print_json,
	};

	printers[view->format](view, comparison);
}

static void tell_verdict(const struct function_change *change, double percent)
{
	const uint64_t *median = change->values[MEDIAN];
	char *name = text_shorten(change->name, 120);

	if (change->verdict == VERDICT_SLOWER)
		print_error(
			"%s is %.0f%% slower, over the limit of %g%%: its median went from %s to %s",
			name, 100 * ((double)median[NEW] / (double)(median[OLD] ?: 1) - 1), percent,
			format_time(median[OLD]).text, format_time(median[NEW]).text);
	else if (change->verdict == VERDICT_TOO_FEW)
		print_warning("%s has too few calls to judge: %" PRIu64 " old and %" PRIu64
		              " new, where each side needs %d",
		              name, change->timed[OLD], change->timed[NEW], COMPARISON_MIN_CALLS);
	else
		print_warning("%s cannot be judged: %s", name, verdict_words[change->verdict]);
	free(name);
}

void changes_tell_verdicts(const struct comparison *comparison, double percent, bool named)
{
	size_t counts[ARRAY_SIZE(verdict_words)] = { 0 }, unjudged;

	array_for_each(change, &comparison->changes)
		if (counts[change->verdict]++ < VERDICTS_TOLD &&
		    (change->verdict == VERDICT_SLOWER ||
		     (named && change->verdict > VERDICT_SLOWER)))
			tell_verdict(change, percent);
	unjudged = comparison->changes.count - counts[VERDICT_PASSED] - counts[VERDICT_SLOWER];
	if (!named && counts[VERDICT_TOO_FEW])
		print_notice(
			"%zu slower, %zu within %g%%, %zu not judged (%zu with too few calls to judge)",
			counts[VERDICT_SLOWER], counts[VERDICT_PASSED], percent, unjudged,
			counts[VERDICT_TOO_FEW]);
	else
		print_notice("%zu slower, %zu within %g%%, %zu not judged", counts[VERDICT_SLOWER],
		             counts[VERDICT_PASSED], percent, unjudged);
}
