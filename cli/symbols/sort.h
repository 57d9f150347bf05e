/*
 * Sorting and searching items that start with an address. qsort() would take most of the time that
 * a large program needs to start being traced.
 */
#ifndef CLI_SYMBOLS_SORT_H
#define CLI_SYMBOLS_SORT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "heap/memory.h"

#define RADIX_BITS 11
#define RADIX (1U << RADIX_BITS)

static inline uint64_t address_of_item(const char *items, size_t index, size_t size)
{
	return *(const uint64_t *)(items + index * size);
}

/* A stable sort. Inline, so that @size is a constant. */
static inline void sort_by_address(void *items, size_t count, size_t size)
{
	char *spare = xcalloc(count + 1, size), *from = items, *to = spare, *swap;
	uint64_t differing = 0;
	bool sorted = true;

	for (size_t i = 1; i < count; i++) {
		differing |= address_of_item(from, i, size) ^ address_of_item(from, 0, size);
		sorted &= address_of_item(from, i - 1, size) <= address_of_item(from, i, size);
	}
	for (unsigned shift = 0; !sorted && shift < 64 && differing >> shift; shift += RADIX_BITS) {
		size_t starts[RADIX + 1] = { 0 };

		for (size_t i = 0; i < count; i++)
			starts[(address_of_item(from, i, size) >> shift) % RADIX + 1]++;
		for (size_t digit = 1; digit < RADIX; digit++)
			starts[digit] += starts[digit - 1];
		for (size_t i = 0; i < count; i++) {
			size_t digit = (address_of_item(from, i, size) >> shift) % RADIX;

			memcpy(to + starts[digit]++ * size, from + i * size, size);
		}
		swap = from;
		from = to;
		to = swap;
	}
	if (count && from == spare)
		memcpy(items, spare, count * size);
	free(spare);
}

/* How many of the sorted @items start at @address or before it. */
static inline size_t count_up_to(const void *items, size_t count, size_t size, uint64_t address)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (address_of_item(items, middle, size) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

#endif
