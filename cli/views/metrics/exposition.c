#include "cli/views/metrics/exposition.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/base/message.h"

#define DURATIONS "latent_call_duration_seconds"

/* Exactly, and with no zeros at the end. */
static void print_seconds(FILE *out, uint64_t ns)
{
	uint64_t part = ns % NSEC_PER_SEC;
	int digits = 9;

	fprintf(out, "%" PRIu64, (uint64_t)(ns / NSEC_PER_SEC));
	for (; part && part % 10 == 0; part /= 10)
		digits--;
	if (part)
		fprintf(out, ".%0*" PRIu64, digits, part);
}

static void print_heading(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void print_single(FILE *out, const char *name, const char *type, uint64_t value,
                         const char *help)
{
	print_heading(out, name, type, help);
	fprintf(out, "%s %" PRIu64 "\n", name, value);
}

static void print_histogram(FILE *out, const struct labelled *row, const struct bounds *bounds)
{
	uint64_t count = 0;

	for (size_t i = 0; i <= bounds->count; i++) {
		count += row->buckets[i];
		fprintf(out, DURATIONS "_bucket{%s,le=\"", row->labels);
		if (i < bounds->count)
			print_seconds(out, bounds->ns[i]);
		else
			fputs("+Inf", out);
		fprintf(out, "\"} %" PRIu64 "\n", count);
	}
	fprintf(out, DURATIONS "_sum{%s} ", row->labels);
	print_seconds(out, row->sum_ns);
	fprintf(out, "\n" DURATIONS "_count{%s} %" PRIu64 "\n", row->labels, count);
}

/* The sums go back to the start, so the choice settles down. */
static int most_time_first(const void *a, const void *b)
{
	const struct labelled *left = *(void *const *)a, *right = *(void *const *)b;

	if (left->sum_ns != right->sum_ns)
		return left->sum_ns < right->sum_ns ? 1 : -1;
	return strcmp(left->labels, right->labels);
}

static void print_all(FILE *out, const struct exposition *exposition,
                      const struct counters *counters)
{
	ARRAY(const struct labelled *) shown = { 0 };
	size_t most = exposition->most_rows, histograms, counted = 0;

	array_for_each(row, &counters->rows)
		if (!(*row)->unpatched)
			array_push(&shown, *row);
	array_sort(&shown, most_time_first);
	histograms = min(shown.count, most);
	print_heading(out, DURATIONS, "histogram", "How long the calls that were timed took.");
	for (size_t i = 0; i < histograms; i++)
		print_histogram(out, shown.items[i], &counters->bounds);
	print_heading(out, "latent_calls_total", "counter", "Calls, timed or only counted.");
	/* What is only counted has no time to earn a place by, so it has places of its own. */
	for (size_t i = 0; i < shown.count; i++)
		if (i < histograms || (!shown.items[i]->sum_ns && counted++ < most))
			fprintf(out, "latent_calls_total{%s} %" PRIu64 "\n", shown.items[i]->labels,
			        shown.items[i]->calls);
	print_single(out, "latent_omitted_histograms", "gauge", shown.count - histograms,
	             "Histograms that --max-histograms leaves out.");
	print_single(
		out, "latent_unpatched_functions", "gauge", exposition->unpatched,
		"Functions that --max-overhead has unpatched, which have no series meanwhile.");
	print_single(out, "latent_lost_events_total", "counter",
	             counters->trace ? counters->trace->run.lost_events : 0,
	             "Entries and exits that were lost.");
	print_single(out, "latent_up", "gauge", exposition->up,
	             "Whether a program is being watched.");
	array_free(&shown);
}

char *exposition_text(const struct exposition *exposition, const struct counters *counters)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (out)
		print_all(out, exposition, counters);
	if (!out || fclose(out))
		die("out of memory");
	return text;
}
