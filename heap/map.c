#include "heap/map.h"

#include "heap/memory.h"

/* The table's address salts the hash, so that a file cannot choose keys that collide. */
static size_t home(const struct trace_map *map, uint64_t key)
{
	key = (key ^ (uintptr_t)map->entries) * UINT64_C(0x9e3779b97f4a7c15);
	key = (key ^ key >> 32) * UINT64_C(0xd6e8feb86659fd93);
	return (key >> 32) & (map->capacity - 1);
}

static size_t find(const struct trace_map *map, uint64_t key)
{
	size_t i = home(map, key);

	while (map->entries[i].value && map->entries[i].key != key)
		i = (i + 1) & (map->capacity - 1);
	return i;
}

uintptr_t trace_map_get(const struct trace_map *map, uint64_t key)
{
	return map->count ? map->entries[find(map, key)].value : 0;
}

/* Later entries move back into the hole, unless that would put them before their home. */
uintptr_t trace_map_take(struct trace_map *map, uint64_t key)
{
	size_t mask = map->capacity - 1, hole;
	uintptr_t value;

	if (!map->count)
		return 0;
	hole = find(map, key);
	value = map->entries[hole].value;
	if (!value)
		return 0;
	for (size_t i = (hole + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
		if (((i - home(map, map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
			map->entries[hole] = map->entries[i];
			hole = i;
		}
	}
	map->entries[hole].value = 0;
	map->count--;
	return value;
}

static void grow(struct trace_map *map)
{
	struct trace_map old = *map;

	map->capacity = old.capacity ? 2 * old.capacity : 16;
	map->entries = xcalloc(map->capacity, sizeof(*map->entries));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.entries[i].value)
			map->entries[find(map, old.entries[i].key)] = old.entries[i];
	free(old.entries);
}

void trace_map_put(struct trace_map *map, uint64_t key, uintptr_t value)
{
	struct trace_map_entry *entry;

	if (2 * map->count >= map->capacity)
		grow(map);
	entry = &map->entries[find(map, key)];
	map->count += !entry->value;
	*entry = (struct trace_map_entry){ key, value };
}

void trace_map_free(struct trace_map *map)
{
	free(map->entries);
	*map = (struct trace_map){ 0 };
}
