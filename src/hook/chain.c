#include "hook/chain.h"

#include "base/memory.h"
#include "common/macros.h"
#include "hook/frame.h"

#define FEW_HOOKS 16

_Static_assert(offsetof(struct chain, call) == CHAIN_CALL, "");
_Static_assert(offsetof(struct chain, data) == CHAIN_DATA, "");
_Static_assert(offsetof(struct chain, form) == CHAIN_FORM, "");

#define chain_size(count) (sizeof(struct chain) + (count) * sizeof(struct latent_hook *))

static struct pool hook_pool = { .size = sizeof(struct latent_hook) };
static struct pool chain_pool = { .size = chain_size(FEW_HOOKS) };
static struct grace_list retired;
static uint64_t change;

static uint8_t form_of(const struct latent_hook_opts *opts)
{
	if (opts->flags & LATENT_HOOK_FULL)
		return FORM_FULL;
	return opts->flags & LATENT_HOOK_FAST && !opts->on_exit ? FORM_FAST : FORM_SAFE;
}

struct latent_hook *hook_create(const struct latent_hook_opts *opts)
{
	struct latent_hook *hook = pool_alloc(&hook_pool);

	if (!hook)
		return NULL;
	hook->on_entry = opts->on_entry;
	hook->on_exit = opts->on_exit;
	hook->data = opts->data;
	hook->priority = opts->priority;
	hook->references = 1;
	hook->self = hook;
	hook->alone.call = opts->on_exit ? hook_enter_for_exit : opts->on_entry;
	hook->alone.data = opts->on_exit ? &hook->alone : opts->data;
	hook->alone.form = form_of(opts);
	hook->alone.count = 1;
	hook->alone.hooks = &hook->self;
	return hook;
}

void hook_put(struct latent_hook *hook)
{
	if (!--hook->references)
		grace_retire(&retired, &hook->alone.node, hook);
}

bool chain_has(const struct chain *chain, const struct latent_hook *hook)
{
	for (uint32_t i = 0; chain && i < chain->count; i++)
		if (chain->hooks[i] == hook)
			return true;
	return false;
}

static struct chain *chain_create(uint32_t count)
{
	struct chain *chain =
		count <= FEW_HOOKS ? pool_alloc(&chain_pool) : memory_alloc(chain_size(count));

	if (chain) {
		chain->call = hook_enter;
		chain->data = chain;
		chain->hooks = (struct latent_hook **)(chain + 1);
	}
	return chain;
}

static void append(struct chain *chain, struct latent_hook *hook)
{
	chain->hooks[chain->count++] = hook;
	if (chain->form < hook->alone.form)
		chain->form = hook->alone.form;
	if (hook->on_exit)
		chain->call = hook_enter_for_exit;
	hook->references++;
}

static struct chain *chain_with(const struct chain *old, struct latent_hook *hook)
{
	struct chain *chain = chain_create(old->count + 1);
	uint32_t i = 0;

	if (!chain)
		return NULL;
	while (i < old->count && old->hooks[i]->priority >= hook->priority)
		append(chain, old->hooks[i++]);
	append(chain, hook);
	while (i < old->count)
		append(chain, old->hooks[i++]);
	return chain;
}

static struct chain *chain_without(const struct chain *old, const struct latent_hook *hook)
{
	struct chain *chain;

	if (old->count == 2) {
		struct latent_hook *other = old->hooks[old->hooks[0] == hook];

		return &other->alone;
	}
	chain = chain_create(old->count - 1);
	for (uint32_t i = 0; chain && i < old->count; i++)
		if (old->hooks[i] != hook)
			append(chain, old->hooks[i]);
	return chain;
}

void chain_begin_change(void)
{
	change++;
}

int chain_toggle(struct chain *chain, struct latent_hook *hook, struct chain **result)
{
	if (!chain || chain == &hook->alone) {
		*result = chain ? NULL : &hook->alone;
		return 0;
	}
	if (chain->change != change) {
		chain->successor = chain_has(chain, hook) ? chain_without(chain, hook)
		                                          : chain_with(chain, hook);
		if (!chain->successor)
			return -ENOMEM;
		chain->change = change;
	}
	*result = chain->successor;
	/* A hook that was detached without memory stays in its chains; it never stands alone. */
	if ((*result)->count == 1 && (*result)->hooks[0]->detached)
		*result = NULL;
	else if ((*result)->count > 1)
		(*result)->sites++;
	return 0;
}

void chain_put(struct chain *chain)
{
	if (chain && chain->count > 1 && !--chain->sites)
		grace_retire(&retired, &chain->node, chain);
}

static void release(struct grace_node *node)
{
	struct chain *chain = container_of(node, struct chain, node);

	if (chain->count == 1) {
		pool_free(&hook_pool, chain->hooks[0]);
		return;
	}
	for (uint32_t i = 0; i < chain->count; i++)
		hook_put(chain->hooks[i]);
	if (chain->count <= FEW_HOOKS)
		pool_free(&chain_pool, chain);
	else
		memory_free(chain, chain_size(chain->count));
}

void chain_collect(void)
{
	grace_collect(&retired, release);
}
