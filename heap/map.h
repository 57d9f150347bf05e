/* A hash table from 64-bit keys to values that are not 0. Empty when zeroed. */
#ifndef HEAP_MAP_H
#define HEAP_MAP_H

#include <stddef.h>
#include <stdint.h>

struct trace_map {
	struct trace_map_entry {
		uint64_t key;
		uintptr_t value;
	} * entries;
	size_t count;
	size_t capacity;
};

/* These two return 0 if the key is absent. */
uintptr_t trace_map_get(const struct trace_map *map, uint64_t key);
uintptr_t trace_map_take(struct trace_map *map, uint64_t key);
void trace_map_put(struct trace_map *map, uint64_t key, uintptr_t value);
void trace_map_free(struct trace_map *map);

#endif
