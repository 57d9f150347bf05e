#include "cli/analysis/histogram.h"

#include <math.h>
#include <string.h>

#include "heap/memory.h"

#define EXACT_VALUES 64
#define STEPS (1U << HISTOGRAM_STEP_BITS)

static uint32_t bucket_shift(uint32_t bucket)
{
	return bucket < STEPS ? 0 : bucket / STEPS - 1;
}

static uint64_t bucket_start(uint32_t bucket)
{
	return (uint64_t)(bucket - bucket_shift(bucket) * STEPS) << bucket_shift(bucket);
}

static uint64_t bucket_count(const struct histogram *histogram, uint32_t i)
{
	return histogram->low[i] + (histogram->wide ? histogram->wide[i] : 0);
}

static void *widen(void *old, size_t old_count, size_t offset, size_t count, size_t size)
{
	char *items = xcalloc(count, size);

	if (old)
		memcpy(items + offset * size, old, old_count * size);
	free(old);
	return items;
}

/* Makes buckets for everything from the least value to the greatest. */
static void cover(struct histogram *histogram)
{
	uint32_t first = align_down(histogram_bucket(histogram->min), STEPS);
	uint32_t buckets = align_up(histogram_bucket(histogram->max) + 1, STEPS) - first;
	uint32_t old = histogram->buckets, offset = old ? histogram->first - first : 0;

	if (buckets == old)
		return;
	histogram->low = widen(histogram->low, old, offset, buckets, sizeof(uint16_t));
	if (histogram->wide)
		histogram->wide = widen(histogram->wide, old, offset, buckets, sizeof(uint64_t));
	histogram->first = first;
	histogram->buckets = buckets;
}

static void add_to_bucket(struct histogram *histogram, uint32_t bucket, uint64_t count)
{
	uint32_t i = bucket - histogram->first;

	count += histogram->low[i];
	histogram->low[i] = (uint16_t)count;
	if (count <= UINT16_MAX)
		return;
	if (!histogram->wide)
		histogram->wide = xcalloc(histogram->buckets, sizeof(uint64_t));
	histogram->wide[i] += count - histogram->low[i];
}

static void use_buckets(struct histogram *histogram)
{
	uint64_t *values = histogram->buckets ? NULL : histogram->wide;

	if (values)
		histogram->wide = NULL;
	cover(histogram);
	for (uint64_t i = 0; values && i < histogram->count; i++)
		add_to_bucket(histogram, histogram_bucket(values[i]), 1);
	free(values);
}

static void extend(struct histogram *histogram, uint64_t least, uint64_t most)
{
	histogram->min = histogram->count ? min(histogram->min, least) : least;
	histogram->max = max(histogram->max, most);
}

/* The values stay sorted, in an array whose size is a power of two. */
static void keep_value(struct histogram *histogram, uint64_t value)
{
	uint64_t i = histogram->count;

	if (!(i & (i - 1)))
		histogram->wide = xrealloc(histogram->wide, i ? 2 * i : 1, sizeof(value));
	for (; i && histogram->wide[i - 1] > value; i--)
		histogram->wide[i] = histogram->wide[i - 1];
	histogram->wide[i] = value;
}

void histogram_add_slowly(struct histogram *histogram, uint64_t value)
{
	extend(histogram, value, value);
	if (histogram->count < EXACT_VALUES) {
		keep_value(histogram, value);
	} else {
		use_buckets(histogram);
		add_to_bucket(histogram, histogram_bucket(value), 1);
	}
	histogram->count++;
	histogram->sum += value;
}

void histogram_add_many(struct histogram *histogram, uint64_t count, uint64_t sum)
{
	uint64_t mean = sum / count;

	for (; count && histogram->count < EXACT_VALUES; count--, sum -= mean)
		histogram_add(histogram, mean);
	histogram->sum += sum;
	if (!count)
		return;
	extend(histogram, mean, mean);
	use_buckets(histogram);
	add_to_bucket(histogram, histogram_bucket(mean), count);
	histogram->count += count;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
	if (!from->buckets) {
		for (uint64_t i = 0; i < from->count; i++)
			histogram_add(into, from->wide[i]);
		return;
	}
	extend(into, from->min, from->max);
	use_buckets(into);
	for (uint32_t i = 0; i < from->buckets; i++)
		add_to_bucket(into, from->first + i, bucket_count(from, i));
	into->count += from->count;
	into->sum += from->sum;
}

uint64_t histogram_percentile(const struct histogram *histogram, double percent)
{
	uint64_t rank = (uint64_t)ceil((double)histogram->count * percent / 100), seen = 0;

	if (rank <= 1)
		return histogram->min;
	if (rank >= histogram->count)
		return histogram->max;
	if (!histogram->buckets)
		return histogram->wide[rank - 1];
	for (uint32_t i = 0;; i++) {
		uint32_t bucket = histogram->first + i;
		uint64_t middle = bucket_start(bucket) + (UINT64_C(1) << bucket_shift(bucket)) / 2;

		seen += bucket_count(histogram, i);
		if (seen >= rank || i + 1 == histogram->buckets)
			return max(histogram->min, min(middle, histogram->max));
	}
}

uint64_t histogram_count_below(const struct histogram *histogram, uint64_t limit)
{
	uint64_t count = 0;

	while (!histogram->buckets && count < histogram->count && histogram->wide[count] < limit)
		count++;
	for (uint32_t i = 0; i < histogram->buckets && bucket_start(histogram->first + i) < limit;
	     i++)
		count += bucket_count(histogram, i);
	return count;
}

void histogram_free(struct histogram *histogram)
{
	free(histogram->low);
	free(histogram->wide);
	*histogram = (struct histogram){ 0 };
}
