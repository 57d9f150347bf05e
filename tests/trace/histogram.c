/* Percentiles against those of the sorted values. */
#include "cli/analysis/histogram.h"

#include "check.h"
#include "heap/memory.h"
#include "random.h"

static int compare(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static void try(size_t count, uint32_t bits)
{
	uint64_t *values = xcalloc(count, sizeof(*values));
	struct histogram parts[2] = { 0 }, *all = &parts[0];
	size_t split = below(count + 1), under = 0;

	for (size_t i = 0; i < count; i++) {
		values[i] = random_word() >> (63 - below(bits));
		histogram_add(&parts[i >= split], values[i]);
		under += values[i] < 768;
	}
	histogram_merge(all, &parts[1]);
	qsort(values, count, sizeof(*values), compare);
	CHECK(all->count == count && all->min == values[0] && all->max == values[count - 1]);
	CHECK_EQ(histogram_count_below(all, 768), under);
	for (size_t percent = 1; percent <= 100; percent++) {
		uint64_t want = values[(count * percent + 99) / 100 - 1];
		uint64_t got = histogram_percentile(all, (double)percent);

		CHECK(max(got, want) - min(got, want) <= (count <= 64 ? 0 : want / 128));
	}
	histogram_free(&parts[0]);
	histogram_free(&parts[1]);
	free(values);
}

int main(void)
{
	for (size_t count = 1; count < 200; count++)
		try(count, 1 + below(64));
	try(10000, 64);
	try(400000, 2); /* buckets overflow their 16 bits */
	return 0;
}
