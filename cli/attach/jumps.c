#include "cli/attach/jumps.h"

#include <string.h>

#include "cli/symbols/sort.h"

/* The kernel writes this much in one piece, whatever becomes of the writer. */
#define PAGE ((uint64_t)4096)

/* A copy of one page of code, with what has changed in it. */
struct page {
	uint64_t address;
	size_t first, end;
	uint8_t bytes[PAGE];
};

static void flush(const struct remote *remote, struct page *page)
{
	if (page->end)
		remote_write(remote, page->address + page->first, page->bytes + page->first,
		             page->end - page->first);
	page->first = PAGE;
	page->end = 0;
}

static bool is_occupied(const struct world *world, const struct session_patch *patch)
{
	size_t count = count_up_to(world->places.items, world->places.count, sizeof(uint64_t),
	                           patch->address + patch->span - 1);

	return count && world->places.items[count - 1] > patch->address;
}

static void apply(const struct remote *remote, struct page *page, const struct session_patch *patch)
{
	size_t at = patch->address % PAGE;

	if (patch->size > sizeof(patch->new) || at + patch->size > PAGE)
		return;
	if (page->address != patch->address - at) {
		flush(remote, page);
		page->address = patch->address - at;
		if (!remote_read(remote, page->address, page->bytes, PAGE))
			page->address = 0;
	}
	if (!page->address || memcmp(page->bytes + at, patch->old, patch->size) != 0)
		return;
	memcpy(page->bytes + at, patch->new, patch->size);
	page->first = min(page->first, at);
	page->end = max(page->end, at + patch->size);
}

bool jumps_write(const struct world *world, const struct session_request *list)
{
	size_t count = min(list->count, (uint32_t)REQUEST_ENTRY_COUNT);
	struct page page = { .first = PAGE };
	bool all = true;

	for (size_t i = 0; i < count; i++) {
		struct session_patch patch = list->patches[i];

		if (is_occupied(world, &patch))
			all = false;
		else
			apply(world->remote, &page, &patch);
	}
	flush(world->remote, &page);
	return all;
}
