/* Attaching and detaching, and keeping up with the modules. The patching lock guards it all. */
#include <latent/hook.h>

#include "base/forward.h"
#include "base/log.h"
#include "base/string.h"
#include "edge/edge.h"
#include "hook/change.h"
#include "hook/frame.h"
#include "symbols/qualified.h"
#include "symbols/table.h"

#define KNOWN_FLAGS (LATENT_HOOK_FAST | LATENT_HOOK_FULL | LATENT_HOOK_PENDING)

struct hook_request {
	const struct latent_hook_opts *opts;
	struct hook_selection selection; /* freed afterwards */
	struct latent_hook *hook;
	struct latent_hook **result;
	size_t count;
};

static struct latent_hook *hooks; /* oldest first */

/* The link that points to @hook, or the one at the end. */
static struct latent_hook **link_to(const struct latent_hook *hook)
{
	struct latent_hook **link = &hooks;

	while (*link && *link != hook)
		link = &(*link)->next;
	return link;
}

static void module_added(struct module *module)
{
	unsigned flags = SITE_BEST_EFFORT | (module->fresh ? SITE_UNUSED : 0);

	for (struct latent_hook *hook = hooks; hook; hook = hook->next) {
		struct change change;
		int error;

		change_init(&change, hook);
		error = change_plan(&change, &hook->selection, module)
		                ?: change_patch(&change, flags);
		if (error) {
			log_warning("%s is left without one of the hooks: error %d", module->path,
			            -error);
			change_cancel(&change);
		} else {
			change_publish(&change);
		}
	}
}

static void module_removed(struct module *module)
{
	change_forget(module);
	for (struct latent_hook *hook = hooks; hook; hook = hook->next)
		selection_forget(&hook->selection, module);
}

static int start(void)
{
	static struct module_watcher watcher = { .added = module_added, .removed = module_removed };
	static bool started;
	int error = started ? 0 : arch_hook_start();

	if (!started && !error) {
		module_watch(&watcher);
		started = true;
	}
	return error;
}

static int check_match(const struct change *change, const struct hook_selection *selection)
{
	if (change->selected || selection->pending)
		return 0;
	if (change->names_missing)
		return -ENODATA;
	log_warning("no function with a site matches \"%s\"; `latent list` shows those that have one",
	            selection->pattern ?: selection->module ?: "");
	return -ENOENT;
}

/* Gives the hook the request's selection, and the request the hook's old one. */
static int select_sites(struct hook_request *request)
{
	struct hook_selection selection = request->selection;
	int error = selection_check_addresses(&selection);
	struct change change;

	change_init(&change, request->hook);
	for (struct module *module = module_first(); module && !error; module = module->next)
		error = change_plan(&change, &selection, module);
	error = error ?: check_match(&change, &selection) ?: change_patch(&change, 0);
	if (error) {
		change_cancel(&change);
		return error;
	}
	if (request->result)
		__atomic_store_n(request->result, request->hook, __ATOMIC_RELEASE);
	change_publish(&change);
	request->selection = request->hook->selection;
	request->hook->selection = selection;
	return 0;
}

static int attach(void *arg)
{
	struct hook_request *request = arg;
	int error = start();

	if (!error && request->opts->on_exit)
		error = edge_prepare_for_good();
	if (error)
		return error;
	request->hook = hook_create(request->opts);
	if (!request->hook)
		return -ENOMEM;
	error = select_sites(request);
	if (error)
		hook_put(request->hook);
	else
		*link_to(NULL) = request->hook;
	return error;
}

static int update(void *arg)
{
	struct hook_request *request = arg;

	return *link_to(request->hook) ? select_sites(request) : -EINVAL;
}

static int check_opts(const struct latent_hook_opts *opts)
{
	if (!opts)
		return -EINVAL;
	if (opts->size != sizeof(*opts))
		return -E2BIG;
	if (opts->flags & ~KNOWN_FLAGS ||
	    (opts->flags & LATENT_HOOK_FAST && opts->flags & LATENT_HOOK_FULL))
		return -EINVAL;
	return 0;
}

static int run_request(int (*fn)(void *request), struct hook_request *request)
{
	int error = selection_init(&request->selection, request->opts);

	if (error)
		return error;
	error = module_run(fn, request);
	selection_free(&request->selection);
	return error;
}

#undef latent_hook_attach
int latent_hook_attach(const struct latent_hook_opts *opts, struct latent_hook **hook)
{
	FORWARD(latent_hook_attach, opts, hook);
	struct hook_request request = { .opts = opts, .result = hook };
	int error = check_opts(opts);

	if (error)
		return error;
	if (!hook || (!opts->on_entry && !opts->on_exit))
		return -EINVAL;
	grace_prepare();
	return run_request(attach, &request);
}

int latent_hook_update(struct latent_hook *hook, const struct latent_hook_opts *opts)
{
	FORWARD(latent_hook_update, hook, opts);
	struct hook_request request = { .opts = opts, .hook = hook };

	return check_opts(opts) ?: run_request(update, &request);
}

static int unlink_hook(void *arg)
{
	struct latent_hook *hook = arg, **link = link_to(hook);

	if (!*link)
		return -EINVAL;
	*link = hook->next;
	hook->detached = true;
	change_remove_all(hook);
	selection_free(&hook->selection);
	return 0;
}

static int release_hook(void *hook)
{
	hook_put(hook);
	chain_collect();
	return 0;
}

int latent_hook_detach(struct latent_hook *hook)
{
	FORWARD(latent_hook_detach, hook);
	int error = module_run(unlink_hook, hook);

	if (error)
		return error;
	/* With no lock held, since a callback may attach, detach or load a library. */
	error = grace_wait(hook);
	module_run(release_hook, hook);
	return error;
}

static int count_sites(void *arg)
{
	struct hook_request *request = arg;

	if (!*link_to(request->hook))
		return -EINVAL;
	request->count = request->hook->sites;
	return 0;
}

int latent_hook_count(const struct latent_hook *hook, size_t *count)
{
	FORWARD(latent_hook_count, hook, count);
	struct hook_request request = { .hook = (struct latent_hook *)hook };
	int error = count ? module_run(count_sites, &request) : -EINVAL;

	if (!error)
		*count = request.count;
	return error;
}

struct name_lookup {
	uintptr_t address;
	char *name;
	size_t size;
};

static int copy_name(const struct name_lookup *lookup, const char *symbol)
{
	size_t length = qualified_name(symbol, lookup->name, lookup->size - 1);

	lookup->name[length] = '\0';
	return length || string_copy(lookup->name, lookup->size, symbol) ? 0 : -ERANGE;
}

static int find_name(void *arg)
{
	const struct name_lookup *lookup = arg;
	const struct module *module = module_at(lookup->address);
	struct symbols symbols;
	struct symbol symbol;
	int error;

	if (!module)
		return -ENOENT;
	if (symbols_open(module, &symbols))
		return -ENODATA;
	if (symbols_find(&symbols, lookup->address, &symbol))
		error = copy_name(lookup, symbol.name);
	else
		error = symbols.stripped ? -ENODATA : -ENOENT;
	symbols_close(&symbols);
	return error;
}

int latent_hook_name(const void *address, char *name, size_t size)
{
	FORWARD(latent_hook_name, address, name, size);
	struct name_lookup lookup = { (uintptr_t)address, name, size };

	return name && size ? module_run(find_name, &lookup) : -EINVAL;
}
