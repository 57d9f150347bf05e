/*
 * Changing keys. A change is staged in each key that it touches, the sites are patched in one
 * batch, and then every key is settled: to its staged state, or back if the batch failed.
 */
#include "key/key.h"

#include <errno.h>

#include "base/env.h"
#include "base/forward.h"
#include "base/log.h"
#include "base/string.h"
#include "common/macros.h"
#include "module/item.h"

#define KEY_SAW_ENVIRONMENT 1U

struct key_selection {
	const char *pattern;
	size_t size;
	bool on;
	bool may_wait;
};

struct changes {
	const struct latent_key_change *list;
	size_t count;
};

static void stage_switch(struct latent_key *key, bool on)
{
	key->staged = (key->state & ~LATENT_KEY_SWITCH) | (on ? LATENT_KEY_SWITCH : 0);
}

static void settle(struct latent_key *key, int err)
{
	if (err)
		key->staged = key->state;
	else if (key->staged != key->state)
		__atomic_store_n(&key->state, key->staged, __ATOMIC_SEQ_CST);
}

static int change_state(struct latent_key *key, uint32_t state)
{
	key->staged = state;

	int err = key_flips(key) ? key_sites_flip(true) : 0;

	settle(key, err);
	return err;
}

int key_get(struct latent_key *key)
{
	if (key->state > UINT32_MAX - LATENT_KEY_REFERENCE)
		return -ERANGE;
	return change_state(key, key->state + LATENT_KEY_REFERENCE);
}

int key_put(struct latent_key *key)
{
	if (key->state < LATENT_KEY_REFERENCE)
		return -ERANGE;
	return change_state(key, key->state - LATENT_KEY_REFERENCE);
}

static int run_get(void *key)
{
	return key_get(key);
}

static int run_put(void *key)
{
	return key_put(key);
}

int latent_key_inc(struct latent_key *key)
{
	FORWARD(latent_key_inc, key);
	return key ? module_run(run_get, key) : -EINVAL;
}

int latent_key_dec(struct latent_key *key)
{
	FORWARD(latent_key_dec, key);
	return key ? module_run(run_put, key) : -EINVAL;
}

static int run_changes(void *arg)
{
	const struct changes *changes = arg;
	bool any = false;

	for (size_t i = 0; i < changes->count; i++) {
		stage_switch(changes->list[i].key, changes->list[i].on);
		any |= key_flips(changes->list[i].key);
	}

	int err = any ? key_sites_flip(true) : 0;

	for (size_t i = 0; i < changes->count; i++)
		settle(changes->list[i].key, err);
	return err;
}

static int set_many(const struct latent_key_change *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!list || !list[i].key)
			return -EINVAL;
	return module_run(run_changes, &(struct changes){ list, count });
}

int latent_key_set_many(const struct latent_key_change *changes, size_t count)
{
	FORWARD(latent_key_set_many, changes, count);
	return set_many(changes, count);
}

int latent_key_enable(struct latent_key *key)
{
	FORWARD(latent_key_enable, key);
	return set_many(&(struct latent_key_change){ key, true }, 1);
}

int latent_key_disable(struct latent_key *key)
{
	FORWARD(latent_key_disable, key);
	return set_many(&(struct latent_key_change){ key, false }, 1);
}

/* A tracepoint starts with its key, and only a pattern with a colon means it. */
static unsigned table_for(const struct key_selection *selection)
{
	for (size_t i = 0; i < selection->size && selection->pattern[i] != '@'; i++)
		if (selection->pattern[i] == ':')
			return LATENT_NOTE_TRACEPOINTS;
	return LATENT_NOTE_KEYS;
}

/* Stages the matching keys that have none of the flags in @unless. Returns whether there is one. */
static bool stage_matching(const struct module *module, const struct key_selection *selection,
                           uint32_t unless)
{
	unsigned type = table_for(selection);
	bool found = false;

	for_each_module_item(item, module, type) {
		struct latent_key *key = item->object;

		if (key->flags & unless ||
		    !item_matches(item, module_name(module), selection->pattern, selection->size))
			continue;
		stage_switch(key, selection->on);
		found = true;
	}
	return found;
}

static void settle_module(const struct module *module, int err, uint32_t flags)
{
	static const unsigned types[] = { LATENT_NOTE_KEYS, LATENT_NOTE_TRACEPOINTS };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		for_each_module_item(item, module, types[i]) {
			struct latent_key *key = item->object;

			settle(key, err);
			key->flags |= flags;
		}
	}
}

static int run_selection(void *arg)
{
	const struct key_selection *selection = arg;
	bool found = false;

	for_each_module(module)
		found |= stage_matching(module, selection, 0);
	if (!found)
		return -ENOENT;

	int err = key_sites_flip(selection->may_wait);

	for_each_module(module)
		settle_module(module, err, 0);
	return err;
}

int latent_key_set_matching(const char *pattern, bool on)
{
	FORWARD(latent_key_set_matching, pattern, on);
	if (!pattern)
		return -EINVAL;
	return module_run(run_selection,
	                  &(struct key_selection){ pattern, string_length(pattern), on, true });
}

int key_try_set(const char *pattern, int on)
{
	struct key_selection selection = { pattern, string_length(pattern), on, false };
	int err = module_try_run(run_selection, &selection);

	return err == -EBUSY ? -EAGAIN : err;
}

static bool is_word(const char *text, const char *end, const char *word)
{
	return string_after(text, word) == end;
}

/* Reads PATTERN, PATTERN=on or PATTERN=off. */
static bool parse_setting(const char *text, const char *end, struct key_selection *selection)
{
	const char *value = text;

	while (value < end && *value != '=')
		value++;
	*selection = (struct key_selection){ .pattern = text, .size = (size_t)(value - text) };
	selection->on = value == end || is_word(value, end, "=on") || is_word(value, end, "=1");
	return selection->on || is_word(value, end, "=off") || is_word(value, end, "=0");
}

/* A key that an earlier module defines too is that module's, and may have been set since. */
static void apply_environment(const struct module *module, const char *settings)
{
	bool found = false;

	for (const char *text = settings, *end; *text; text = *end ? end + 1 : end) {
		struct key_selection selection;

		end = string_find(text, ',') ?: text + string_length(text);
		if (parse_setting(text, end, &selection))
			found |= stage_matching(module, &selection, KEY_SAW_ENVIRONMENT);
		else
			log_warning("LATENT_KEYS: expected PATTERN=on or PATTERN=off at \"%s\"",
			            text);
	}
	settle_module(module, found ? key_sites_flip(true) : 0, KEY_SAW_ENVIRONMENT);
}

static void key_module_added(struct module *module)
{
	key_sites_adopt(module);
	if (!module->tables[LATENT_NOTE_KEYS].version &&
	    !module->tables[LATENT_NOTE_TRACEPOINTS].version)
		return;

	const char *settings = env_get("LATENT_KEYS");

	if (settings)
		apply_environment(module, settings);
}

void key_start(void)
{
	static struct module_watcher watcher = { .added = key_module_added };

	module_watch(&watcher);
}
