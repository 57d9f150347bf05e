/*
 * latent diff: what changed between two traces.
 *
 * Functions are matched by name alone, since a rebuild moves them and may rename their module.
 */
#include <inttypes.h>

#include "cli/analysis/profile.h"
#include "cli/analysis/reader.h"
#include "cli/base/command.h"
#include "cli/base/units.h"
#include "cli/views/report/sheet.h"

#define VALUE_WIDTH 11
#define CHANGE_WIDTH 12
#define RATIO_WIDTH 7

enum side {
	OLD,
	NEW,
	SIDES,
};

enum measure {
	SELF,
	TOTAL,
	CALLS,
	MEASURES,
};

static const char *const measure_names[] = { "self", "total", "calls", NULL };
static const char *const measure_keys[] = { "self_ns", "total_ns", "calls" };

struct settings {
	const char *output;
	enum sheet_format format;
	enum measure sort;
	struct trace_filter filter;
};

struct change {
	const char *name;
	bool present[SIDES];
	uint64_t values[MEASURES][SIDES];
	uint64_t overhead_ns[SIDES];
	unsigned int lacks; /* on either side */
};

struct diff {
	struct settings settings;
	struct trace *traces[SIDES];
	struct profile profiles[SIDES];
	ARRAY(struct change) changes;
	struct change all;
	struct out *out;
};

static uint64_t distance(const uint64_t values[SIDES])
{
	return max(values[OLD], values[NEW]) - min(values[OLD], values[NEW]);
}

static void add(struct change *into, const struct change *from)
{
	for (int side = 0; side < SIDES; side++) {
		into->present[side] |= from->present[side];
		into->overhead_ns[side] += from->overhead_ns[side];
		into->lacks |= from->lacks;
		for (int measure = 0; measure < MEASURES; measure++)
			into->values[measure][side] += from->values[measure][side];
	}
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct change *)a)->name, ((const struct change *)b)->name);
}

static int compare_effects(const void *a, const void *b, void *context)
{
	enum measure measure = *(enum measure *)context;
	uint64_t x = distance(((const struct change *)a)->values[measure]);
	uint64_t y = distance(((const struct change *)b)->values[measure]);

	return (x < y) - (x > y) ?: compare_names(a, b);
}

static void pair_functions(struct diff *diff)
{
	size_t count = 0;

	for (int side = 0; side < SIDES; side++) {
		array_for_each(row, &diff->profiles[side].rows) {
			struct change *change = array_push(
				&diff->changes, (struct change){ .name = row->key.name });

			change->present[side] = true;
			change->values[SELF][side] = row->stats.self_ns;
			change->values[TOTAL][side] = row->key.inherited ? 0 : row->stats.total_ns;
			change->overhead_ns[side] = row->stats.overhead_ns;
			change->lacks = row->stats.lacks;
			change->values[CALLS][side] = row->stats.calls;
			add(&diff->all, change);
		}
	}
	array_sort(&diff->changes, compare_names);
	array_for_each(change, &diff->changes) {
		if (count && !compare_names(change, &diff->changes.items[count - 1]))
			add(&diff->changes.items[count - 1], change);
		else
			diff->changes.items[count++] = *change;
	}
	diff->changes.count = count;
	if (count)
		qsort_r(diff->changes.items, count, sizeof(struct change), compare_effects,
		        &diff->settings.sort);
}

static struct unit_text format_value(enum measure measure, uint64_t value)
{
	return measure == CALLS ? format_count(value) : format_time(value);
}

static void print_change(struct out *out, const struct change *change, enum measure measure)
{
	const uint64_t *values = change->values[measure];
	bool grew = values[NEW] > values[OLD];
	char *text =
		xasprintf("%c%s", grew ? '+' : '-', format_value(measure, distance(values)).text);

	out_char(out, ' ');
	out_right(out, format_value(measure, values[NEW]).text, VALUE_WIDTH - 1);
	out_style(out, !distance(values) ? STYLE_DIM : grew ? STYLE_RED : STYLE_GREEN);
	out_char(out, ' ');
	out_right(out, distance(values) ? text : "0", CHANGE_WIDTH - 1);
	out_style(out, STYLE_PLAIN);
	free(text);
}

static void print_ratio(struct out *out, const struct change *change, enum measure measure)
{
	const uint64_t *values = change->values[measure];
	double ratio = (double)values[NEW] / (double)(values[OLD] ?: 1);

	if (!change->present[OLD] || !change->present[NEW])
		out_right(out, change->present[NEW] ? "new" : "gone", RATIO_WIDTH);
	else if (!values[OLD])
		out_right(out, "-", RATIO_WIDTH);
	else if (ratio >= 10)
		out_printf(out, " %*.0fx", RATIO_WIDTH - 2, ratio);
	else
		out_printf(out, "%+*.0f%%", RATIO_WIDTH - 1, 100 * (ratio - 1));
}

/* A narrow terminal gets the total only if that is the order. */
static bool has_column(const struct diff *diff, enum measure measure)
{
	enum measure spare = diff->settings.sort == TOTAL ? SELF : TOTAL;

	return measure != spare || !diff->out->width || diff->out->width >= 110;
}

static void print_heading(const struct diff *diff)
{
	static const char *const titles[] = { "SELF", "TOTAL", "CALLS" };
	struct out *out = diff->out;

	for (int side = 0; side < SIDES; side++) {
		out_printf(out, "%s: %s in %s calls, ", side == OLD ? "old" : "new",
		           format_time(diff->all.values[SELF][side]).text,
		           format_count(diff->all.values[CALLS][side]).text);
		out_text(out, diff->traces[side]->path);
		if (diff->all.overhead_ns[side])
			out_printf(out, " (without %s of overhead)",
			           format_time(diff->all.overhead_ns[side]).text);
		out_char(out, '\n');
	}
	out_char(out, '\n');
	out_style(out, STYLE_BOLD);
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		if (has_column(diff, measure))
			out_printf(out, "%*s%*s", VALUE_WIDTH, titles[measure], CHANGE_WIDTH,
			           "CHANGE");
		if (measure == diff->settings.sort)
			out_right(out, "%", RATIO_WIDTH);
	}
	out_string(out, "  FUNCTION");
	out_style(out, STYLE_PLAIN);
	out_char(out, '\n');
}

static char *marks_of(const struct change *change)
{
	return call_stats_marks(&(struct call_stats){ .lacks = change->lacks });
}

static void print_table(const struct diff *diff)
{
	print_heading(diff);
	array_for_each(change, &diff->changes) {
		char *marks = marks_of(change);
		size_t used = RATIO_WIDTH + 2;

		for (enum measure measure = 0; measure < MEASURES; measure++) {
			if (!has_column(diff, measure))
				continue;
			print_change(diff->out, change, measure);
			used += VALUE_WIDTH + CHANGE_WIDTH;
			if (measure == diff->settings.sort)
				print_ratio(diff->out, change, measure);
		}
		out_spaces(diff->out, 2);
		out_name(diff->out, change->name, used);
		out_printf(diff->out, "%s%s\n", *marks ? " " : "", marks);
		free(marks);
	}
}

/* Each number after a comma, and in JSON after its key. */
static void print_numbers(struct out *out, const struct change *change, bool keys)
{
	static const char *const prefixes[] = { "old", "new", "delta" };

	for (int measure = 0; measure < MEASURES; measure++) {
		const uint64_t *values = change->values[measure];

		for (int column = 0; column <= SIDES; column++) {
			out_char(out, ',');
			if (keys)
				out_printf(out, " \"%s_%s\": ", prefixes[column],
				           measure_keys[measure]);
			if (column == SIDES && values[NEW] < values[OLD])
				out_char(out, '-');
			out_u64(out, column == SIDES ? distance(values) : values[column]);
		}
	}
}

static void print_notes(struct out *out, const struct change *change, bool keys)
{
	char *marks = marks_of(change);

	out_printf(out,
	           keys ? ", \"old_overhead_ns\": %" PRIu64 ", \"new_overhead_ns\": %" PRIu64
	                  ", \"marks\": "
	                : ",%" PRIu64 ",%" PRIu64 ",",
	           change->overhead_ns[OLD], change->overhead_ns[NEW]);
	(keys ? out_json : out_csv)(out, marks);
	free(marks);
}

static void print_csv(const struct diff *diff)
{
	out_string(diff->out, "name");
	for (int measure = 0; measure < MEASURES; measure++)
		out_printf(diff->out, ",old_%1$s,new_%1$s,delta_%1$s", measure_keys[measure]);
	out_string(diff->out, ",old_overhead_ns,new_overhead_ns,marks\n");
	array_for_each(change, &diff->changes) {
		out_csv(diff->out, change->name);
		print_numbers(diff->out, change, false);
		print_notes(diff->out, change, false);
		out_char(diff->out, '\n');
	}
}

static void print_json(const struct diff *diff)
{
	struct out *out = diff->out;

	for (int side = 0; side < SIDES; side++) {
		out_printf(out, "%s: {\"path\": ", side == OLD ? "{\"old\"" : " \"new\"");
		out_json(out, diff->traces[side]->path);
		out_printf(out,
		           ", \"self_ns\": %" PRIu64 ", \"calls\": %" PRIu64
		           ", \"overhead_ns\": %" PRIu64 ", \"lost_events\": %" PRIu64 "},\n",
		           diff->all.values[SELF][side], diff->all.values[CALLS][side],
		           diff->all.overhead_ns[side], diff->traces[side]->run.lost_events);
	}
	out_string(out, " \"functions\": [");
	array_for_each(change, &diff->changes) {
		out_printf(out, "%s\n  {\"name\": ", change == diff->changes.items ? "" : ",");
		out_json(out, change->name);
		print_numbers(out, change, true);
		print_notes(out, change, true);
		out_char(out, '}');
	}
	out_string(out, "]}\n");
}

static int compare_traces(struct diff *diff, char **paths)
{
	static void (*const printers[])(const struct diff *) = {
		[SHEET_TABLE] = print_table,
		[SHEET_CSV] = print_csv,
		[SHEET_JSON] = print_json,
	};

	for (int side = 0; side < SIDES; side++) {
		diff->traces[side] = reader_open_path(paths[side], &diff->settings.filter);
		if (!diff->traces[side])
			return EXIT_FAILURE;
	}
	diff->out = reader_output(paths, diff->settings.output);
	for (int side = 0; side < SIDES; side++)
		if (profile_read(&diff->profiles[side], diff->traces[side], &diff->settings.filter,
		                 false))
			die("%s", diff->traces[side]->error);
	pair_functions(diff);
	printers[diff->settings.format](diff);
	out_close(diff->out);
	for (int side = 0; side < SIDES; side++)
		trace_warn(diff->traces[side]);
	return EXIT_SUCCESS;
}

extern const struct command cmd_diff;

static int run(int argc, char **argv)
{
	struct diff diff = { 0 };
	int status;

	if (command_parse(&cmd_diff, &diff.settings, argc, argv) != SIDES)
		die_usage("diff needs two traces: latent diff OLD NEW");
	status = compare_traces(&diff, argv);
	for (int side = 0; side < SIDES; side++) {
		profile_free(&diff.profiles[side]);
		reader_close(diff.traces[side]);
	}
	array_free(&diff.changes);
	return status;
}

static const struct option_spec options[] = {
	READER_OUTPUT_OPTION(struct settings),
	{ 0, "format", "FORMAT", "what to write (default: table)",
	  OPTION_CHOICE(struct settings, format, sheet_format_names) },
	{ 's', "sort", "KEY", "whose change decides the order (default: self)",
	  OPTION_CHOICE(struct settings, sort, measure_names) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Options", options, 0 },
	TRACE_FILTER_GROUP(struct settings, filter),
	{ 0 },
};

static const struct command_example examples[] = {
	{ "latent diff before.latent after.latent", "what got slower or faster, largest first" },
	{ "latent diff --sort calls -F parse a.latent b.latent",
	  "what parse calls more or less often" },
	{ 0 },
};

const struct command cmd_diff = {
	.name = "diff",
	.section = COMMAND_READ,
	.summary = "show what changed between two traces",
	.usage = "[OPTION...] OLD NEW",
	.description =
		"Lists each function's times and calls in NEW, with the change from OLD, the largest change first. Functions are matched by name, so the program may be rebuilt in between.",
	.groups = groups,
	.examples = examples,
	.run = run,
};
