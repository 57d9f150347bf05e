/*
 * A distribution of durations in flat memory. Empty when zeroed.
 *
 * The first few values are kept as they are. After that each doubling has 64 buckets, so a
 * percentile is exact below 128 ns and within 1/128 of the truth above.
 */
#ifndef CLI_ANALYSIS_HISTOGRAM_H
#define CLI_ANALYSIS_HISTOGRAM_H

#include <stddef.h>
#include <stdint.h>

#include "common/macros.h"

#define HISTOGRAM_STEP_BITS 6

struct histogram {
	uint64_t count, sum;
	uint64_t min, max; /* 0 if it is empty */
	uint16_t *low;     /* each bucket's count, modulo 2^16: small enough to stay in the cache */
	uint32_t first, buckets;
	uint64_t *wide; /* the rest of each count or, while there are no buckets, the values */
};

void histogram_add_slowly(struct histogram *histogram, uint64_t value);

static inline uint32_t histogram_bucket(uint64_t value)
{
	uint32_t shift = 63 - HISTOGRAM_STEP_BITS -
	                 (uint32_t)__builtin_clzll(value | 1U << HISTOGRAM_STEP_BITS);

	return (shift << HISTOGRAM_STEP_BITS) + (uint32_t)(value >> shift);
}

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
	uint32_t i = histogram_bucket(value) - histogram->first;

	if (unlikely(i >= histogram->buckets || histogram->low[i] == UINT16_MAX ||
	             value < histogram->min || value > histogram->max)) {
		histogram_add_slowly(histogram, value);
		return;
	}
	histogram->low[i]++;
	histogram->count++;
	histogram->sum += value;
}

/* Of the bin with @value, if each doubling has 2^@bits. Their edges are edges of buckets too. */
static inline uint64_t histogram_bin_width(uint64_t value, int bits)
{
	return UINT64_C(1) << (63 - __builtin_clzll(value >> bits | 1));
}

/* Adds @count values that have this @sum, and lie close to their mean. */
void histogram_add_many(struct histogram *histogram, uint64_t count, uint64_t sum);
void histogram_merge(struct histogram *into, const struct histogram *from);
/* The least value that @percent of the values do not exceed. 0 if there are none. */
uint64_t histogram_percentile(const struct histogram *histogram, double percent);
/* How many values are below @limit. Exact if that has at most seven significant bits. */
uint64_t histogram_count_below(const struct histogram *histogram, uint64_t limit);
void histogram_free(struct histogram *histogram);

#endif
