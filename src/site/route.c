#include "site/route.h"

#include "arch_text.h"
#include "module/module.h"

static size_t plan(struct site_table *table)
{
	return table->count * table->source->stub_size;
}

/* The unwind information is right only for a NOP's stubs. */
static bool suits(const struct site_table *table, const uint8_t *stubs, bool reserved)
{
	const uint8_t *end = stubs + table->stub_bytes;

	return (!reserved || table->source == &site_nops) &&
	       arch_in_reach((const void *)table->module->start, end) &&
	       arch_in_reach((const void *)table->module->file_end, stubs) &&
	       (!ARCH_DATA_IS_NEAR || (arch_in_reach(stubs, table->sites + table->count) &&
	                               arch_in_reach(end, table->sites)));
}

static size_t stub_offset(const struct site_table *table, const struct site *site)
{
	return (size_t)(site - table->sites) * table->source->stub_size;
}

static void write_stubs(const struct site_table *table, uint8_t *draft)
{
	for_each_site(site, table)
		table->source->write_stub(draft + stub_offset(table, site),
		                          (uintptr_t)table->stubs + stub_offset(table, site), site);
}

static __attribute__((noinline)) bool encode_shortcut(const struct site_table *table,
                                                      const struct site *site, uint8_t *code)
{
	return arch_make_jump(code, (const void *)site_address(site),
	                      site_shortcut(table, site)->code);
}

static bool encode(const struct site_table *table, const struct site *site, uint8_t *code)
{
	const uint8_t *stub = table->stubs + stub_offset(table, site);

	if (site->has_shortcut)
		return encode_shortcut(table, site, code);
	return table->source->divert ? table->source->divert(code, site, stub)
	                             : arch_make_jump(code, (const void *)site_address(site), stub);
}

const struct route route_by_own_stubs = { plan, suits, write_stubs, NULL, encode };
