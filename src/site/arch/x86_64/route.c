/* Each site jumps to its own stub. */
#include "site/route.h"

#include "arch_site.h"
#include "arch_text.h"
#include "module/module.h"

size_t route_plan(struct site_table *table)
{
	return table->count * ARCH_STUB_SIZE;
}

bool route_suits(const struct site_table *table, const uint8_t *stubs, bool reserved)
{
	const uint8_t *end = stubs + table->stub_bytes;

	(void)reserved;
	return arch_in_reach((const void *)table->module->start, end) &&
	       arch_in_reach((const void *)table->module->end, stubs) &&
	       arch_in_reach(stubs, table->sites + table->count) &&
	       arch_in_reach(end, table->sites);
}

void route_write_stubs(const struct site_table *table, uint8_t *draft)
{
	for (size_t i = 0; i < table->count; i++)
		arch_site_stub(draft + i * ARCH_STUB_SIZE,
		               (uintptr_t)table->stubs + i * ARCH_STUB_SIZE, &table->sites[i]);
}

void route_queue_groundwork(const struct site_table *table, struct text_batch *batch)
{
	(void)table, (void)batch;
}

bool route_encode(const struct site_table *table, const struct site *site, uint8_t *code)
{
	return arch_make_jump(code, (const void *)site_address(site),
	                      table->stubs + (site - table->sites) * ARCH_STUB_SIZE);
}
