/* Giving back the memory that sites have taken, once they are off. */
#include <errno.h>

#include "base/memory.h"
#include "common/macros.h"
#include "module/module.h"
#include "site/internal.h"
#include "site/route.h"
#include "text/text.h"

/* Each of these takes a fraction of a millisecond. */
#define STEP_PAGES 128
#define STEP_BYTES (1 << 20)

struct pages {
	size_t count;
	uintptr_t each[STEP_PAGES];
};

/* False if the pages are not in rising order with it, or if there is no room. */
static bool add_page(struct pages *pages, uintptr_t address)
{
	uintptr_t page = align_down(address, page_size());
	uintptr_t last = pages->count ? pages->each[pages->count - 1] : 0;

	if (page > last && pages->count < STEP_PAGES)
		last = pages->each[pages->count++] = page;
	return page == last;
}

/* Only the pages that were patched are looked at, since another may have to be read from a disk. */
static bool add_pages(struct pages *pages, struct site_table *table)
{
	for (; table->stubs && table->uncopied < table->count; table->uncopied++) {
		const struct site *site = &table->sites[table->uncopied];
		uintptr_t address = site_address(site);

		if (site->original[0] && !site->patched &&
		    !(add_page(pages, address) &&
		      add_page(pages, address + table->source->size - 1)))
			return false;
	}
	return true;
}

int site_drop_copies(void)
{
	struct pages pages;
	bool all = true;

	pages.count = 0;
	for (struct site_table *table = site_tables; table && all; table = table->next)
		all = add_pages(&pages, table);
	return pages.count && !text_drop_copies(pages.each, pages.count) ? -EAGAIN : !all;
}

/* Groundwork stays in the module's code, and points to the sites. */
static bool is_idle(const struct site_table *table)
{
	if (!table->sites || table->ever_hooked || table->dirty_end ||
	    route_of(table)->queue_groundwork)
		return false;
	for_each_site(site, table)
		if (site_is_wanted(site) || !site_is_restored(table, site))
			return false;
	return true;
}

static size_t size_of(const struct site_table *table)
{
	return table->site_bytes + table->stub_bytes + table->far_bytes;
}

size_t site_idle_bytes(void)
{
	size_t bytes = 0;

	for (const struct site_table *table = site_tables; table; table = table->next)
		bytes += is_idle(table) ? size_of(table) : 0;
	return bytes;
}

static size_t free_table(struct site_table *table)
{
	size_t bytes = size_of(table);

	stubs_blank(table);
	table_free(table);
	return bytes;
}

/* The table of NOPs heads the module's list, so it goes last. */
static size_t free_tables(struct module *module, size_t budget)
{
	struct site_table *nops = module->state[MODULE_SITE], **link = &nops->sibling, *table;
	size_t freed = 0;

	while ((table = *link) && freed < budget) {
		if (is_idle(table)) {
			*link = table->sibling;
			freed += free_table(table);
		} else {
			link = &table->sibling;
		}
	}
	if (nops->sibling || !is_idle(nops))
		return freed;
	module->state[MODULE_SITE] = NULL;
	return freed + free_table(nops);
}

bool site_free_idle(void)
{
	size_t freed = 0;

	for_each_module(module)
		if (module->state[MODULE_SITE] && freed < STEP_BYTES)
			freed += free_tables(module, STEP_BYTES - freed);
	if (freed >= STEP_BYTES)
		return true;
	stubs_set_aside();
	site_shrink_batch();
	return false;
}
