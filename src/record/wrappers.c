#include "record/wrappers.h"

#include <sys/auxv.h>

#include "common/macros.h"
#include "module/dynamic.h"
#include "module/module.h"

bool wrappers_are_static(void)
{
	return !getauxval(AT_BASE) && module_at((uintptr_t)getauxval) == module_first();
}

static bool holds_wrappers(const struct module *module)
{
	return wrappers_are_static()
	               ? module->executable
	               : !module->foreign && module_function(module, "gnu_get_libc_version");
}

/* The lowest entry of a wrapper above @after, or UINTPTR_MAX. */
static uintptr_t next_wrapper(const struct site_table *sites, uintptr_t after)
{
	const struct wrapper *all = ((const struct wrapper_set *)sites->source)->each;
	uintptr_t next = UINTPTR_MAX;

	for (size_t i = 0; i < WRAPPERS_MAX && all[i].name; i++) {
		uintptr_t entry = (uintptr_t)(wrappers_are_static() ? all[i].linked
		                                                    : module_function(sites->module,
		                                                                      all[i].name));

		if (entry > after)
			next = min(next, entry);
	}
	return next;
}

static void add_wrappers(struct site_table *sites)
{
	for (uintptr_t entry = 0; (entry = next_wrapper(sites, entry)) != UINTPTR_MAX;) {
		uintptr_t call, address = arch_wrapper_site(entry, &call);

		if (address)
			site_add(sites, address, call);
	}
}

void wrappers_listen(const struct wrapper_set *set, wrapper_listener *listener)
{
	for_each_module(module) {
		bool create = ARCH_WRAPPER_STUB_SIZE && listener && holds_wrappers(module);
		struct site_table *sites = site_table_of(module, &set->source, WRAPPERS_MAX,
		                                         create ? add_wrappers : NULL);

		for (size_t i = 0; sites && i < sites->count; i++)
			site_set_recorder(sites, &sites->sites[i], (site_routine *)listener);
	}
}
