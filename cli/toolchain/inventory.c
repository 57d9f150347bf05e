#include "cli/toolchain/inventory.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/message.h"
#include "cli/symbols/census.h"
#include "cli/symbols/entries/entries.h"
#include "cli/symbols/entries/probes.h"
#include "cli/toolchain/process.h"
#include "common/item.h"

static struct inventory_item function_item(struct binary *binary, struct function *function,
                                           uint64_t site)
{
	struct inventory_item item = {
		.kind = "function", .address = site, .state = "off", .binary = binary
	};

	item.name = function ? xstrdup(function_name(function)) : xasprintf("0x%" PRIx64, site);
	item.function = function;
	item.symbol = function ? function->symbol : NULL;
	return item;
}

static void add_entries(inventory *items, struct binary *binary)
{
	array_for_each(entry, &binary_entries(binary)->functions) {
		struct function *function = binary_function_at(binary, entry->address);
		struct inventory_item item = function_item(
			binary, function && function->address == entry->address ? function : NULL,
			entry->address);

		item.state = entry->obstacle ? STATE_NEVER : "off";
		item.remark = entry->untimed ? "untimed" : entry_obstacle_text(entry->obstacle);
		item.lead = (int8_t)entry->lead;
		item.is_plain = true;
		array_push(items, item);
	}
}

static void add_function(inventory *items, struct binary *binary, uint64_t site)
{
	struct inventory_item item = function_item(binary, binary_function_at(binary, site), site);

	if (census_site_shape(binary, site) == SITE_UNKNOWN)
		item.remark = "unusable";
	else if (binary_needs_return_address(binary, site))
		item.remark = "untimed";
	array_push(items, item);
}

static void add_functions(inventory *items, struct binary *binary)
{
	const struct site_section *table = binary_sites(binary);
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

static const char *kind_name(enum latent_kind kind)
{
	static const char *const names[] = {
		[LATENT_KIND_OPAQUE] = "opaque",     [LATENT_KIND_SIGNED] = "signed",
		[LATENT_KIND_UNSIGNED] = "unsigned", [LATENT_KIND_FLOAT] = "float",
		[LATENT_KIND_POINTER] = "pointer",   [LATENT_KIND_STRING] = "string",
	};

	return names[kind < ARRAY_SIZE(names) ? kind : LATENT_KIND_OPAQUE];
}

/* The arguments are the remark. It follows the name, and is freed with it. */
static void name_row(struct inventory_item *row, const struct latent_item *item)
{
	size_t size;
	FILE *text = open_memstream(&row->name, &size);
	int length;

	if (!text)
		die("out of memory");
	length = fprintf(text, "%s%c", item_name(item), '\0');
	for (unsigned i = 0; i < item_argument_count(item); i++)
		fprintf(text, "%s%s %s", i ? ", " : "", kind_name(item_argument_kind(item, i)),
		        item_argument_name(item, i));
	if (fclose(text) || length < 0)
		die("out of memory");
	row->remark = item_argument_count(item) ? row->name + length : NULL;
}

static void add_table(inventory *items, struct binary *binary, uint32_t type, const char *kind)
{
	const struct image *image = binary_image(binary);
	struct noted_table table;
	const char *start;

	if (!image_noted_table(image, type, &table) || table.version != LATENT_ITEM_VERSION)
		return;
	start = image_at(image, table.start, table.stop - table.start, 1);
	if (!start)
		return;
	for_each_item(item, start, start + (table.stop - table.start)) {
		struct inventory_item row = {
			.kind = kind,
			.address = table.start + (uint64_t)((const char *)item - start),
			.state = item->initial ? "on" : "off",
			.binary = binary,
		};

		name_row(&row, item);
		array_push(items, row);
	}
}

/* The remark, as above, is the arguments or else why it is left alone. */
static void name_probe(struct inventory_item *row, const struct probe_site *site)
{
	size_t size;
	FILE *text = open_memstream(&row->name, &size);

	if (!text)
		die("out of memory");
	fprintf(text, "%s%c%s%s", site->name, '\0', site->obstacle ?: "", site->refusal ?: "");
	for (size_t i = 0; !site->obstacle && i < site->count; i++)
		fprintf(text, "%s%s arg%zu", i ? ", " : "", kind_name(site->arguments[i].kind), i);
	if (fclose(text))
		die("out of memory");
	row->remark = site->obstacle || site->count ? row->name + strlen(site->name) + 1 : NULL;
}

static void add_probes(inventory *items, struct binary *binary)
{
	probe_array probes = probes_read(binary);

	probes_judge(&probes, binary);
	array_for_each(site, &probes) {
		struct inventory_item row = {
			.kind = "probe",
			.address = site->address,
			.state = site->obstacle ? STATE_NEVER : "off",
			.binary = binary,
			.is_probe = true,
			.lead = (int8_t)(site->obstacle ? 0 : site->start - site->address)
		};

		name_probe(&row, site);
		array_push(items, row);
	}
	probes_free(&probes);
}

void inventory_add(inventory *items, struct binary *binary, bool even_plain)
{
	if (even_plain && !binary_sites(binary)->count && !binary_entries(binary)->refusal)
		add_entries(items, binary);
	add_functions(items, binary);
	add_table(items, binary, LATENT_NOTE_KEYS, "key");
	add_table(items, binary, LATENT_NOTE_CALLS, "call");
	add_table(items, binary, LATENT_NOTE_TRACEPOINTS, "tracepoint");
	add_probes(items, binary);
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
