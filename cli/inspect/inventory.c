#include "cli/inspect/inventory.h"

#include <inttypes.h>
#include <unistd.h>

#include "cli/inspect/census.h"
#include "cli/inspect/items.h"
#include "cli/toolchain/process.h"

static void add_function(inventory *items, struct binary *binary, uint64_t site)
{
	struct function *function = binary_function_at(binary, site);
	struct item item = {
		.kind = "function", .address = site, .state = "off", .binary = binary
	};

	item.name = function ? xstrdup(function_name(function)) : xasprintf("0x%" PRIx64, site);
	item.symbol = function ? function->symbol : NULL;
	if (census_site_shape(binary, site) == SITE_UNKNOWN)
		item.remark = "unusable";
	else if (binary_needs_return_address(binary, site))
		item.remark = "untimed";
	array_push(items, item);
}

static void add_functions(inventory *items, struct binary *binary)
{
	const struct site_table *table = binary_sites(binary);
	ARRAY(uint64_t) sites = { 0 };

	for (size_t i = 0; i < table->count; i++)
		if (table->sites[i])
			array_push(&sites, table->sites[i]);
	array_sort(&sites, compare_addresses);
	for (size_t i = 0; i < sites.count; i++)
		if (!i || sites.items[i] != sites.items[i - 1])
			add_function(items, binary, sites.items[i]);
	array_free(&sites);
}

/* One for each kind of item. */
static void (*const sources[])(inventory *items, struct binary *binary) = {
	add_functions,
	items_add,
};

void inventory_add(inventory *items, struct binary *binary)
{
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		sources[i](items, binary);
}

void inventory_free(inventory *items)
{
	array_for_each(item, items)
		free(item->name);
	array_free(items);
}

char *inspect_operand(const char *operand)
{
	return (access(operand, F_OK) ? process_find(operand) : NULL) ?: xstrdup(operand);
}
