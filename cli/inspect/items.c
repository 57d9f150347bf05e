#include "cli/inspect/items.h"

#include <stdio.h>

#include "cli/base/message.h"
#include "cli/symbols/image.h"
#include "format/item.h"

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
static void name_row(struct item *row, const struct latent_item *item)
{
	size_t size;
	FILE *text = open_memstream(&row->name, &size);

	if (!text)
		die("out of memory");

	int length = fprintf(text, "%s%c", item_name(item), '\0');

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

	if (!image_noted_table(image, type, &table) || table.version != LATENT_ITEM_VERSION)
		return;

	const char *start = image_at(image, table.start, table.stop - table.start, 1);

	if (!start)
		return;
	for_each_item(item, start, start + (table.stop - table.start)) {
		struct item row = {
			.kind = kind,
			.address = table.start + (uint64_t)((const char *)item - start),
			.state = item->initial ? "on" : "off",
			.binary = binary,
		};

		name_row(&row, item);
		array_push(items, row);
	}
}

void items_add(inventory *items, struct binary *binary)
{
	add_table(items, binary, LATENT_NOTE_KEYS, "key");
	add_table(items, binary, LATENT_NOTE_CALLS, "call");
	add_table(items, binary, LATENT_NOTE_TRACEPOINTS, "tracepoint");
}
