/*
 * Turns on many NOPs that no thread can be in, as when a large module is loaded. A batch would take
 * nearly as much memory as the sites, and several passes over it.
 */
#include "base/memory.h"
#include "common/macros.h"
#include "site/internal.h"
#include "site/route.h"
#include "text/commit.h"

#define FEWEST_SITES 1024
#define LONGEST_RUN (256 << 10) /* bytes, which then stay in the cache */

/* Has the pages of the dirty sites from @site on copied, up to the first gap. Returns their end. */
static uintptr_t copy_pages_ahead(const struct site_table *table, const struct site *site)
{
	uintptr_t page = page_size(), start = align_down(site_address(site), page), end = start;

	for (; site < table->sites + table->dirty_end && end - start < LONGEST_RUN; site++) {
		uintptr_t address = site_address(site);

		if (address >= end + page)
			break;
		if (address >= end && site->dirty)
			end += page;
	}
	memory_populate((void *)start, end - start);
	return end;
}

static bool turn_on(const struct site_table *table, struct site *site)
{
	uint8_t *code = (uint8_t *)site_address(site), on[ARCH_SITE_MAX];
	enum arch_site_form form = arch_site_form(code);

	if (form == SITE_FORM_UNKNOWN || !route_of(table)->encode(table, site, on))
		return false;
	code_copy(code, on, ARCH_SITE_SIZE);
	arch_flush_code(code, ARCH_SITE_SIZE);
	site_keep_form(site, form);
	site->patched = true;
	site->dirty = false;
	if (site->hooked)
		site_stay_joined(site);
	return true;
}

static size_t turn_all_on(void *data)
{
	struct site_table *table = data;
	uintptr_t copied = 0;
	size_t count = 0;

	for_each_dirty_site(site, table) {
		if (site_address(site) >= copied)
			copied = copy_pages_ahead(table, site);
		count += site_is_turning_on(site) && turn_on(table, site);
	}
	table->dirty_count -= count;
	if (!table->dirty_count)
		table->dirty_first = table->dirty_end = 0;
	return count;
}

bool bulk_turn_on(struct site_table *table)
{
	return table->dirty_count >= FEWEST_SITES && table->stubs &&
	       !text_rewrite((void *)site_address(&table->sites[table->dirty_first]),
	                     (void *)(table->sites[table->dirty_end - 1].body - 1), turn_all_on,
	                     table);
}
