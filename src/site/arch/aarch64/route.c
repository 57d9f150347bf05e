/*
 * Sites with a literal call their module's one trampoline, and the others jump to their own stubs.
 *
 * The literal holds the address of the struct site, which begins with the ops word. It lies in
 * read-only text, so it is written once; a change of listener stores to the ops word.
 *
 * A module can be larger than a branch's reach, with no free page near its middle. So its code is
 * cut into windows, and in a window that is too far away the first literal becomes a veneer. The
 * stubs begin with a far trampoline's page for each window, if the module is large.
 */
#include "site/route.h"

#include "arch_site.h"
#include "base/string.h"
#include "module/module.h"
#include "site/internal.h"
#include "text/text.h"

#define WINDOW ((uintptr_t)ARCH_BRANCH_REACH / 2)
#define ALWAYS_NEAR ((uintptr_t)ARCH_BRANCH_REACH / 8) /* see code_alloc() */

static size_t window_of(const struct site_table *table, const struct site *site)
{
	return (site_address(site) - table->module->start) / WINDOW;
}

static size_t far_bytes(const struct site_table *table)
{
	const struct site *last = &table->sites[table->count - 1];

	if (site_address(last) - table->module->start < ALWAYS_NEAR)
		return 0;
	return (window_of(table, last) + 1) * A64_VENEER_PAGE;
}

static size_t stub_offset(const struct site_table *table, const struct site *site)
{
	size_t slot = site->has_literal ? 0 : 1 + (size_t)(site - table->sites);

	return far_bytes(table) + slot * A64_STUB_SIZE;
}

/* The site whose literal would hold the window's veneer, or NULL. */
static const struct site *host_of(const struct site_table *table, size_t window)
{
	const struct site *before = site_before(table, table->module->start + window * WINDOW - 1);

	for (const struct site *site = before ? before + 1 : table->sites;
	     site < table->sites + table->count && window_of(table, site) == window; site++)
		if (site->has_literal)
			return site;
	return NULL;
}

static bool is_far(const struct site_table *table, size_t window)
{
	const uint8_t *start = (const uint8_t *)table->module->start + window * WINDOW;
	const uint8_t *trampoline = table->stubs + far_bytes(table);

	return far_bytes(table) &&
	       !(arch_in_reach(start, trampoline) && arch_in_reach(start + WINDOW, trampoline));
}

/* `latent cc` writes the mov only where it has left room for the literal. */
static bool has_literal(const struct module *module, uintptr_t address)
{
	const uint8_t *literal = (const uint8_t *)a64_site_literal(address);

	return module_segment(module, (uintptr_t)literal) == module_segment(module, address) &&
	       a64_read((const uint8_t *)address - 4) == A64_KEEP_LINK && arch_is_nop(literal) &&
	       arch_is_nop(literal + 4);
}

static size_t plan(struct site_table *table)
{
	size_t last = far_bytes(table);

	for_each_site(site, table) {
		site->has_literal = has_literal(table->module, site_address(site));
		if (!site->has_literal)
			last = stub_offset(table, site);
	}
	return last + A64_STUB_SIZE;
}

/* At a stub's first instruction the return address is not yet where reserved space says it is. */
static bool suits(const struct site_table *table, const uint8_t *stubs, bool reserved)
{
	if (!reserved)
		return true;
	for_each_site(site, table)
		if (!site->has_literal ||
		    !arch_in_reach((const void *)site_address(site), stubs + far_bytes(table)))
			return false;
	return true;
}

static void write_stubs(const struct site_table *table, uint8_t *draft)
{
	for (size_t window = 0; window < far_bytes(table) / A64_VENEER_PAGE; window++)
		a64_site_far_trampoline(draft + window * A64_VENEER_PAGE, host_of(table, window));
	a64_site_trampoline(draft + far_bytes(table));
	for_each_site(site, table)
		if (!site->has_literal)
			a64_site_stub(draft + stub_offset(table, site), site);
}

static void queue_literal(struct text_batch *batch, const struct site *site, const void *bytes)
{
	void *literal = (void *)a64_site_literal(site_address(site));

	if (!bytes_equal(literal, bytes, sizeof(uint64_t)))
		text_batch_queue(batch, literal, literal, bytes, sizeof(uint64_t));
}

/* Returns the veneer's host, or NULL if the window needs none. */
static const struct site *queue_veneer(const struct site_table *table, size_t window,
                                       struct text_batch *batch)
{
	const struct site *host = is_far(table, window) ? host_of(table, window) : NULL;
	uint8_t veneer[A64_VENEER_SIZE];

	if (!host)
		return NULL;
	a64_site_veneer(veneer, a64_site_literal(site_address(host)),
	                (uintptr_t)table->stubs + window * A64_VENEER_PAGE);
	queue_literal(batch, host, veneer);
	return host;
}

static void queue_groundwork(const struct site_table *table, struct text_batch *batch)
{
	const struct site *host = NULL;
	size_t window = SIZE_MAX;

	for_each_dirty_site(site, table) {
		if (!site_is_turning_on(site) || !site->has_literal)
			continue;
		if (window != window_of(table, site)) {
			window = window_of(table, site);
			host = queue_veneer(table, window, batch);
		}
		if (site != host)
			queue_literal(batch, site, (const void *)&site);
	}
}

static bool encode(const struct site_table *table, const struct site *site, uint8_t *code)
{
	const void *address = (const void *)site_address(site);
	const void *target = table->stubs + stub_offset(table, site);
	size_t window = window_of(table, site);

	if (!site->has_literal)
		return arch_make_jump(code, address, target);
	if (is_far(table, window))
		target = (const void *)a64_site_literal(site_address(host_of(table, window)));
	return arch_make_call(code, address, target);
}

static const struct route by_literals = { plan, suits, write_stubs, queue_groundwork, encode };

const struct site_source site_nops = { .size = ARCH_SITE_SIZE, .route = &by_literals };
