#include "cli/analysis/comparison.h"

#include <math.h>
#include <string.h>

#include "cli/analysis/focus.h"

/* Recording a call takes this much longer or shorter, by the core that the recorder is on. */
#define NOISE_NS 100

/* What one run says of one name. */
struct run_figures {
	const char *name, *aliases;
	enum side side;
	uint64_t values[MEASURES], overhead_ns, below_median_ns, timed;
	struct call_stats gaps;
};

typedef ARRAY(struct run_figures) sample_array;

static void keep_matching(struct profile *profile, struct trace *trace,
                          const string_array *patterns)
{
	bool *chosen = functions_matching(trace, patterns);
	bool *wanted = xcalloc(profile->rows.count + 1, sizeof(*wanted));
	size_t kept = 0;

	array_for_each(function, &trace->functions) {
		for (int inherited = 0; chosen[(*function)->index] && inherited < 2; inherited++) {
			const struct profile_row *row = profile_find(profile, *function, inherited);

			if (row)
				wanted[row - profile->rows.items] = true;
		}
	}
	array_for_each(row, &profile->rows) {
		if (wanted[row - profile->rows.items])
			profile->rows.items[kept++] = *row;
		else
			histogram_free(&row->stats.durations);
	}
	profile->rows.count = kept;
	free(wanted);
	free(chosen);
}

int comparison_read(struct comparison *comparison, enum side side, struct trace *trace,
                    const struct trace_filter *filter, const string_array *patterns)
{
	struct profile *profile = array_push(&comparison->sides[side].runs, (struct profile){ 0 });
	int result = profile_read(profile, trace, filter, false);

	if (!result && patterns->count)
		keep_matching(profile, trace, patterns);
	comparison->sides[side].lost_events += trace->run.lost_events;
	comparison->resolution_ns = max(comparison->resolution_ns, trace->run.resolution_ns);
	return result;
}

/* Among n calls, the median's rank varies by 50 / sqrt(n) percent. This goes down twice that. */
static struct run_figures sample_of(const struct profile_key *key, enum side side,
                                    const struct call_stats *stats)
{
	uint64_t timed = call_stats_has_typical(stats) ? stats->durations.count : 0;
	double below = 50 - fmin(fmax(100 / sqrt((double)timed + 1), 2), 25);

	return (struct run_figures){
		.name = key->name,
		.aliases = key->aliases,
		.side = side,
		.values = { [SELF] = stats->self_ns,
		            [TOTAL] = stats->total_ns,
		            [CALLS] = stats->calls,
		            [MEDIAN] = call_stats_percentile(stats, 50),
		            [P99] = call_stats_percentile(stats, 99) },
		.overhead_ns = stats->overhead_ns,
		.below_median_ns = call_stats_percentile(stats, below),
		.timed = timed,
		.gaps = { .calls = stats->calls,
		          .untimed = stats->untimed,
		          .partial = stats->partial,
		          .unfinished = stats->unfinished,
		          .clipped = stats->clipped,
		          .lacks = stats->lacks },
	};
}

/* A profile's namesakes lie together. */
static void add_samples(sample_array *samples, enum side side, const struct profile *profile)
{
	struct call_stats stats = { 0 };

	array_for_each(row, &profile->rows) {
		call_stats_merge(&stats, &row->stats);
		stats.total_ns -= row->key.inherited ? row->stats.total_ns : 0;
		stats.partial -= row->key.inherited ? row->stats.partial : 0;
		if (row != array_last(&profile->rows) && !strcmp(row->key.name, row[1].key.name))
			continue;
		array_push(samples, sample_of(&row->key, side, &stats));
		histogram_free(&stats.durations);
		stats = (struct call_stats){ 0 };
	}
}

static int compare_samples(const void *left, const void *right)
{
	const struct run_figures *a = left, *b = right;

	return strcmp(a->name, b->name) ?: (int)a->side - (int)b->side;
}

/*
 * Of the figure at @offset in @count samples. Of two in the middle it takes the lower, since noise
 * only adds time. If @runs is not 0, those without a sample count as 0; else only timed ones count.
 */
static uint64_t median_of(const struct run_figures *samples, size_t count, size_t offset,
                          size_t runs)
{
	uint64_t *figures = xcalloc(max(runs, count), sizeof(*figures)), median;
	size_t found = 0;

	for (size_t i = 0; i < count; i++)
		if (runs || samples[i].timed)
			memcpy(&figures[found++], (const char *)&samples[i] + offset,
			       sizeof(median));
	found = max(found, runs);
	qsort(figures, found, sizeof(*figures), compare_addresses);
	median = found ? figures[(found - 1) / 2] : 0;
	free(figures);
	return median;
}

static void fill_side(struct function_change *change, const struct run_figures *samples,
                      size_t count, size_t runs)
{
	enum side side = samples->side;

	change->present[side] = true;
	for (size_t measure = 0; measure < MEASURES; measure++)
		change->values[measure][side] =
			median_of(samples, count,
		                  offsetof(struct run_figures, values) + measure * sizeof(uint64_t),
		                  measure < MEDIAN ? runs : 0);
	change->overhead_ns[side] =
		median_of(samples, count, offsetof(struct run_figures, overhead_ns), runs);
	for (size_t i = 0; i < count; i++) {
		if (samples[i].timed &&
		    (!change->timed[side] ||
		     samples[i].below_median_ns < change->below_median_ns[side]))
			change->below_median_ns[side] = samples[i].below_median_ns;
		change->timed[side] += samples[i].timed;
		call_stats_merge(&change->gaps, &samples[i].gaps);
		if (*samples[i].aliases)
			change->aliases = samples[i].aliases;
	}
}

static void add_up(struct comparison *comparison)
{
	array_for_each(change, &comparison->changes) {
		for (int side = 0; side < SIDES; side++) {
			comparison->all.overhead_ns[side] += change->overhead_ns[side];
			comparison->all.values[SELF][side] += change->values[SELF][side];
			comparison->all.values[CALLS][side] += change->values[CALLS][side];
		}
	}
}

static int compare_effects(const void *left, const void *right, void *context)
{
	const struct function_change *a = left, *b = right;
	uint64_t x = change_distance(a, *(enum measure *)context);
	uint64_t y = change_distance(b, *(enum measure *)context);

	return (x < y) - (x > y) ?: strcmp(a->name, b->name);
}

void comparison_pair(struct comparison *comparison, enum measure order)
{
	sample_array samples = { 0 };

	for (enum side side = 0; side < SIDES; side++)
		array_for_each(run, &comparison->sides[side].runs)
			add_samples(&samples, side, run);
	array_sort(&samples, compare_samples);
	for (size_t first = 0, end = 0; first < samples.count; first = end) {
		const struct run_figures *sample = &samples.items[first];

		while (end < samples.count && !compare_samples(sample, &samples.items[end]))
			end++;
		if (!first || strcmp(sample->name, sample[-1].name) != 0)
			array_push(&comparison->changes,
			           (struct function_change){ .name = sample->name, .aliases = "" });
		fill_side(array_last(&comparison->changes), sample, end - first,
		          comparison->sides[sample->side].runs.count);
	}
	array_free(&samples);
	add_up(comparison);
	if (comparison->changes.count)
		qsort_r(comparison->changes.items, comparison->changes.count,
		        sizeof(struct function_change), compare_effects, &order);
}

static bool exceeds(const uint64_t values[SIDES], double percent)
{
	return (double)values[NEW] > (double)values[OLD] * (1 + percent / 100);
}

/*
 * If half the calls are fast and half are slow, the median is the slowest of the fast ones, and one
 * hiccup sets it. A busy machine also slows whole runs. So the calls just below the median of each
 * side's best run must be slower too, by at least half the limit.
 */
static enum verdict verdict_on(const struct function_change *change, double percent,
                               uint64_t noise_ns)
{
	if (!change->present[OLD] || !change->present[NEW])
		return VERDICT_ONE_SIDE;
	if (min(change->timed[OLD], change->timed[NEW]) < COMPARISON_MIN_CALLS)
		return VERDICT_TOO_FEW;
	if (!exceeds(change->values[MEDIAN], percent))
		return VERDICT_PASSED;
	if (change_distance(change, MEDIAN) <= noise_ns)
		return VERDICT_TOO_SHORT;
	return exceeds(change->below_median_ns, percent / 2) ? VERDICT_SLOWER : VERDICT_UNSTEADY;
}

void comparison_judge(struct comparison *comparison, double percent)
{
	array_for_each(change, &comparison->changes)
		change->verdict = verdict_on(change, percent,
		                             max(comparison->resolution_ns, (uint64_t)NOISE_NS));
}

void comparison_free(struct comparison *comparison)
{
	for (struct comparison_side *side = comparison->sides; side < comparison->sides + SIDES;
	     side++) {
		array_for_each(run, &side->runs)
			profile_free(run);
		array_free(&side->runs);
		array_free(&side->paths);
	}
	array_free(&comparison->changes);
}
