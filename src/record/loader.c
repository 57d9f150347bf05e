#include "record/loader.h"

#include "abi/session.h"
#include "arch_prologue.h"
#include "arch_record.h"
#include "common/caller.h"
#include "common/glibc.h"
#include "module/dynamic.h"
#include "module/module.h"

static const struct site_source prologues = { .size = ARCH_SITE_SIZE,
	                                      .stub_size = ARCH_PROLOGUE_STUB_SIZE,
	                                      .write_stub = arch_prologue_stub,
	                                      .is_own = true };

/* The lowest entry of the loader's functions above @after, or UINTPTR_MAX. */
static uintptr_t next_entry(const struct module *module, uintptr_t after)
{
	uintptr_t next = UINTPTR_MAX;

	for (size_t i = 0; i < LOADER_FUNCTIONS; i++) {
		uintptr_t entry = (uintptr_t)module_function(module, loader_functions[i]);

		if (entry > after)
			next = min(next, entry);
	}
	return next;
}

static void add_guards(struct site_table *guards)
{
	for (uintptr_t entry = 0; (entry = next_entry(guards->module, entry)) != UINTPTR_MAX;) {
		uintptr_t address = arch_prologue_site(entry);

		if (address)
			site_add(guards, address, entry);
	}
}

static struct searched_modules {
	uint32_t searched, guarded; /* the ids of the last modules that were */
	bool needed;
	unsigned open; /* a bit for each of the functions that could not be given a site */
	bool exposed;  /* a module holds the address of one of those */
} progress;

static void note_open(const struct module *module, const struct site_table *guards)
{
	for (size_t i = 0; i < LOADER_FUNCTIONS; i++) {
		uintptr_t entry = (uintptr_t)module_function(module, loader_functions[i]);
		const struct site *site =
			guards && entry ? site_before(guards, next_entry(module, entry) - 1) : NULL;

		if (entry && (!site || site_address(site) < entry))
			progress.open |= 1U << i;
	}
}

static void guard_module(struct module *module, bool on)
{
	const char *name = module_name(module);
	struct site_table *guards;

	if (!is_glibc_part(name, "libc") && !is_glibc_part(name, "libdl"))
		return;
	guards = site_table_of(module, &prologues, LOADER_FUNCTIONS, on ? add_guards : NULL);
	note_open(module, guards);
	if (!guards)
		return;
	for_each_site(site, guards) {
		site->function = PLAN_UNSEEN << EVENT_ID_BITS;
		site_set_recorder(guards, site, on ? record_entry_slow : NULL);
	}
}

/* A pointer to one of them starts as an import. The last of them differs only by namespace. */
static void search_module(const struct module *module)
{
	/* The runtime has one import of its own. */
	if (module->tables[LATENT_NOTE_RUNTIME].version && !module->executable &&
	    !module->tables[LATENT_NOTE_ENTRIES].version)
		return;
	for (size_t i = 0; i < LOADER_FUNCTIONS - 1; i++) {
		progress.needed = progress.needed || module_imports(module, loader_functions[i]);
		if (progress.open & 1U << i && module_points_to(module, loader_functions[i]))
			progress.exposed = true;
	}
}

/* Each namespace has its own libc. */
bool loader_guard(void)
{
	unsigned was_open = progress.open;

	for_each_module_after(module, progress.searched) {
		search_module(module);
		progress.searched = module->id;
	}
	if (!progress.needed)
		return true;
	for_each_module_after(module, progress.guarded) {
		guard_module(module, true);
		progress.guarded = module->id;
	}
	if (progress.open != was_open)
		for_each_module(module)
			search_module(module);
	return !progress.exposed;
}

void loader_unguard(void)
{
	for_each_module(module)
		guard_module(module, false);
	progress = (struct searched_modules){ 0 };
}
