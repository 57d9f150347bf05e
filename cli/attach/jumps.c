#include "cli/attach/jumps.h"

#include <string.h>

#include "cli/symbols/sort.h"

/* The kernel writes this much in one piece, whatever becomes of the writer. */
#define PAGE ((uint64_t)4096)
#define HOP_SIZE 2

/* A copy of one page of code, with what has changed in it. */
struct code_page {
	uint64_t address;
	size_t first, end;
	uint8_t bytes[PAGE];
};

static bool flush(const struct remote *remote, struct code_page *page)
{
	bool written =
		!page->end || remote_write(remote, page->address + page->first,
	                                   page->bytes + page->first, page->end - page->first);

	page->first = PAGE;
	page->end = 0;
	return written;
}

static bool is_occupied(const struct world *world, const struct session_patch *patch)
{
	size_t count = count_up_to(world->places.items, world->places.count, sizeof(uint64_t),
	                           patch->address + patch->span - 1);

	return count && world->places.items[count - 1] > patch->address;
}

static bool apply(const struct remote *remote, struct code_page *page, uint64_t address,
                  const uint8_t *old, const uint8_t *new, size_t size)
{
	size_t at = address % PAGE;

	if (page->address != address - at) {
		bool written = flush(remote, page);

		page->address = written && remote_read(remote, address - at, page->bytes, PAGE)
		                        ? address - at
		                        : 0;
	}
	if (!page->address || at + size > PAGE || memcmp(page->bytes + at, old, size) != 0)
		return false;
	memcpy(page->bytes + at, new, size);
	page->first = min(page->first, at);
	page->end = max(page->end, at + size);
	return true;
}

/* A hop is never written before the jump that it leads to. */
static void apply_patch(const struct remote *remote, struct code_page *page,
                        const struct session_patch *patch)
{
	size_t size = patch->size;

	if (size + HOP_SIZE <= sizeof(patch->new) &&
	    apply(remote, page, patch->address, patch->old, patch->new, size) && patch->hop)
		apply(remote, page, patch->address + patch->hop, patch->old + size,
		      patch->new + size, HOP_SIZE);
}

bool jumps_write(const struct world *world, const struct session_request *list)
{
	size_t count = min(list->count, (uint32_t)REQUEST_ENTRY_COUNT);
	struct code_page page = { .first = PAGE };
	bool all = true;

	for (size_t i = 0; i < count; i++) {
		struct session_patch patch = list->patches[i];

		if (is_occupied(world, &patch))
			all = false;
		else
			apply_patch(world->remote, &page, &patch);
	}
	flush(world->remote, &page);
	return all;
}
