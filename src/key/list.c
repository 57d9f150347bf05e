/* Listing keys. They are copied out first, so that the program's callback runs under no lock. */
#include <errno.h>
#include <latent/key.h>

#include "base/forward.h"
#include "base/memory.h"
#include "base/string.h"
#include "module/item.h"

/* The infos, then their text. */
struct snapshot {
	const char *pattern;
	struct latent_key_info *infos;
	size_t count, size;
	char *text;
};

static const char *keep_text(struct snapshot *snapshot, const char *text)
{
	char *copy = snapshot->text;
	size_t size = string_length(text) + 1;

	bytes_copy(copy, text, size);
	snapshot->text += size;
	return copy;
}

static void measure(struct snapshot *snapshot, const struct module *module,
                    const struct latent_item *item)
{
	snapshot->count++;
	snapshot->size += sizeof(*snapshot->infos) + item->size + string_length(module->path) + 1;
}

static void copy(struct snapshot *snapshot, const struct module *module,
                 const struct latent_item *item)
{
	struct latent_key_info *info = &snapshot->infos[snapshot->count++];

	info->key = item->object;
	info->name = keep_text(snapshot, item_name(item));
	info->module = keep_text(snapshot, module->path);
	info->on = latent_key_enabled(info->key);
}

static void each_match(struct snapshot *snapshot,
                       void (*fn)(struct snapshot *, const struct module *,
                                  const struct latent_item *))
{
	size_t size = string_length(snapshot->pattern);

	snapshot->count = 0;
	for_each_module(module)
		for_each_module_item(item, module, LATENT_NOTE_KEYS)
			if (item_matches(item, module_name(module), snapshot->pattern, size))
				fn(snapshot, module, item);
}

static int take_snapshot(void *arg)
{
	struct snapshot *snapshot = arg;

	each_match(snapshot, measure);
	snapshot->infos = memory_alloc(snapshot->size);
	if (!snapshot->infos)
		return -ENOMEM;
	snapshot->text = (char *)(snapshot->infos + snapshot->count);
	each_match(snapshot, copy);
	return 0;
}

int latent_key_list(const char *pattern,
                    int (*visit)(const struct latent_key_info *info, void *data), void *data)
{
	FORWARD(latent_key_list, pattern, visit, data);

	struct snapshot snapshot = { .pattern = pattern ? pattern : "*" };
	int result = visit ? module_run(take_snapshot, &snapshot) : -EINVAL;

	for (size_t i = 0; !result && i < snapshot.count; i++)
		result = visit(&snapshot.infos[i], data);
	memory_free(snapshot.infos, snapshot.size);
	return result;
}
