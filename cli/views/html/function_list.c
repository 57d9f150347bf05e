#include "cli/views/html/function_list.h"

#include <inttypes.h>

#include "cli/base/text.h"
#include "cli/views/html/part.h"

/* Long names compress so well that the page's size alone would not bound the memory they take. */
#define MOST_BYTES (32 << 20)
#define BINS_PER_DOUBLING_BITS 2

/* The name as terminals of several widths show it, longest first. */
static void write_short_names(struct out *out, const char *name)
{
	static const size_t widths[] = { 96, 64, 44, 32, 24 };
	size_t written = 0, width = strlen(name);

	json_array(out, "shorter");
	for (size_t i = 0; i < ARRAY_SIZE(widths); i++) {
		char *shorter;

		if (width <= widths[i])
			continue;
		shorter = text_shorten(name, widths[i]);
		width = text_width(shorter);
		json_item(out, written++);
		out_json(out, shorter);
		free(shorter);
	}
	out_char(out, ']');
}

/* [from, below, count] for each bin that has any calls. */
static void write_histogram(struct out *out, const struct histogram *durations)
{
	uint64_t low = align_down(durations->min,
	                          histogram_bin_width(durations->min, BINS_PER_DOUBLING_BITS));
	uint64_t below = 0;

	json_array(out, "histogram");
	while (below < durations->count) {
		uint64_t high =
			low + histogram_bin_width(low, BINS_PER_DOUBLING_BITS) ?: UINT64_MAX;
		uint64_t count = high > durations->max || high == UINT64_MAX
		                         ? durations->count
		                         : histogram_count_below(durations, high);

		if (count > below)
			out_printf(out, "%s[%" PRIu64 ",%" PRIu64 ",%" PRIu64 "]", below ? "," : "",
			           low, high, count - below);
		below = count;
		low = high;
	}
	out_char(out, ']');
}

static void write_figures(struct out *out, const struct call_stats *stats)
{
	json_number(out, "calls", stats->calls);
	json_number(out, "total", stats->total_ns);
	json_number(out, "self", stats->self_ns);
	json_number(out, "overhead", stats->overhead_ns);
	json_number(out, "offCpu", stats->off_cpu_ns);
	if (call_stats_has_typical(stats)) {
		json_number(out, "p50", call_stats_percentile(stats, 50));
		json_number(out, "p99", call_stats_percentile(stats, 99));
	}
	if (stats->durations.count)
		json_number(out, "max", stats->durations.max);
	write_histogram(out, &stats->durations);
}

/* Of its @marks, a range keeps those that do not count calls. */
static void write_marks(struct out *out, const struct call_stats *stats, const char *marks)
{
	char *own = call_stats_marks(stats);
	char *lacks = call_stats_marks(&(struct call_stats){ .lacks = stats->lacks });
	int others = (int)(strlen(marks) - strlen(own)) - (*own != 0);
	char *lasting = xasprintf("%.*s%s%s", others, marks, *lacks ? " " : "", lacks);

	json_text(out, "marks", marks);
	json_text(out, "lastingMarks", lasting);
	free(lasting);
	free(lacks);
	free(own);
}

static void write_function(struct out *out, const struct profile_row *row,
                           const struct function_label *label)
{
	const struct profile_key *key = &row->key;

	out_string(out, "{\"name\":");
	json_printable(out, key->name);
	write_short_names(out, key->name);
	json_text(out, "origin", label->name + strlen(key->name));
	write_marks(out, &row->stats, label->marks);
	json_text(out, "aliases", key->aliases);
	json_text(out, "symbol", strcmp(key->symbol, key->name) ? key->symbol : "");
	json_text(out, "module", key->module);
	json_text(out, "file", key->file);
	json_number(out, "line", key->line);
	write_figures(out, &row->stats);
	out_char(out, '}');
}

static int compare_totals(const void *left, const void *right, void *rows)
{
	size_t a = *(const size_t *)left, b = *(const size_t *)right;
	uint64_t x = ((const struct profile_row *)rows)[a].stats.total_ns;
	uint64_t y = ((const struct profile_row *)rows)[b].stats.total_ns;

	return (x < y) - (x > y) ?: (a > b) - (a < b);
}

/* @places has each row's place in the list plus 1, or 0. */
static void set_rows(struct summary *summary, const struct trace *trace,
                     const struct profile *profile, const uint32_t *places)
{
	for (size_t i = 0; i < 2 * trace->functions.count; i++) {
		const struct profile_row *row =
			profile_find(profile, trace->functions.items[i / 2], i % 2);

		*array_at(&summary->rows, i) = row ? places[row - profile->rows.items] : 0;
	}
}

void function_list_write(struct out *out, const struct trace *trace, const struct profile *profile,
                         size_t limit, struct summary *summary)
{
	struct function_label *labels = functions_labels(profile);
	size_t count = profile->rows.count, *order = xcalloc(count + 1, sizeof(*order));
	uint32_t listed = 0, *places = xcalloc(count + 1, sizeof(*places));

	for (size_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof(*order), compare_totals, profile->rows.items);
	json_array(out, "functions");
	while (listed < min(count, limit) && out_position(out) < MOST_BYTES) {
		size_t row = order[listed];

		json_item(out, listed);
		write_function(out, &profile->rows.items[row], &labels[row]);
		places[row] = ++listed;
	}
	out_char(out, ']');
	set_rows(summary, trace, profile, places);
	for (size_t i = 0; i < count; i++) {
		free(labels[i].name);
		free(labels[i].marks);
	}
	free(labels);
	free(order);
	free(places);
}
