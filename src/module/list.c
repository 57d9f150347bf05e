/* Keeps the list of modules equal to the loader's, and tells the watchers. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <sys/auxv.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/string.h"
#include "common/macros.h"
#include "module/internal.h"
#include "text/text.h"

/* From glibc 2.35. */
#ifdef DLFO_STRUCT_HAS_EH_DBASE
#pragma weak _dl_find_object
#endif

/* All guarded by the patching lock. */
static struct module *first, **last = &first;
static struct module **by_address;
static size_t count, capacity;
static struct module_watcher *watchers;
static uint64_t scans;
static bool up_to_date; /* with the loader's two counters */
static unsigned long long loads, unloads;
static bool every_init_calls; /* our __gmon_start__ is the one that all modules find */
static const char *ghost;     /* the loader's name for an object that it lists but has unmapped */

struct module_scan {
	const struct announcement *announcement;
	struct module *expected; /* what follows the last known one, in our order */
	bool in_loader;
	size_t seen;     /* objects of our own namespace */
	bool incomplete; /* an object had to be left for a later scan */
};

struct module *module_first(void)
{
	return first;
}

struct module *module_after(uint32_t id)
{
	struct module *newest = first ? (struct module *)(void *)last : NULL, *module = first;

	_Static_assert(offsetof(struct module, next) == 0, "`last` points at the newest");
	if (!newest || newest->id <= id + 1)
		return newest && newest->id > id ? newest : NULL;
	while (module->id <= id)
		module = module->next;
	return module;
}

/* How many modules start at or before @address. */
static size_t rank(uintptr_t address)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (by_address[middle]->start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct module *module_at(uintptr_t address)
{
	size_t at = rank(address);

	return at && address < by_address[at - 1]->end ? by_address[at - 1] : NULL;
}

static bool reserve(void)
{
	if (count < capacity)
		return true;

	size_t size = capacity * sizeof(void *), larger = size ? 2 * size : page_size();
	void *grown = memory_grow((void *)by_address, size, larger);

	if (!grown)
		return false;
	by_address = (struct module **)grown;
	capacity = larger / sizeof(void *);
	return true;
}

static void link_module(struct module *module)
{
	size_t at = rank(module->start);

	for (size_t i = count++; i > at; i--)
		by_address[i] = by_address[i - 1];
	by_address[at] = module;
	*last = module;
	last = &module->next;
}

static void tell_removed(struct module_watcher *watcher, struct module *module)
{
	if (!watcher)
		return;
	tell_removed(watcher->next, module);
	if (watcher->removed)
		watcher->removed(module);
}

/* All leave the list before a watcher hears of any, so that it meets none that has gone. */
static void drop_unseen(void)
{
	struct module *gone = NULL, *module;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (by_address[i]->seen == scans)
			by_address[kept++] = by_address[i];
	count = kept;

	for (last = &first; (module = *last);) {
		if (module->seen == scans) {
			last = &module->next;
			continue;
		}
		*last = module->next;
		module->next = gone;
		gone = module;
	}
	while ((module = gone)) {
		gone = module->next;
		tell_removed(watchers, module);
		object_destroy(module);
	}
}

/* These tables come from the public headers, with a constructor that calls the runtime. */
static bool announces_itself(const struct module *module)
{
	for (unsigned type = LATENT_NOTE_KEYS; type <= LATENT_NOTE_SMP_LOCKS; type++)
		if (module->tables[type].version)
			return true;
	return module->tables[LATENT_NOTE_TRAMPOLINES].version;
}

/* The loader lists a module once it is mapped, while another thread may still be relocating it. */
static bool is_ready(const struct module *module, const struct module_scan *scan)
{
	if (module->foreign && scan->in_loader) /* sites need no relocation */
		return true;
	if (announces_itself(module) && !scan->announcement)
		return false;
#ifdef DLFO_STRUCT_HAS_EH_DBASE
	struct dl_find_object found;

	if (_dl_find_object && !module->executable)
		return _dl_find_object((void *)module->start, &found) == 0;
#endif
	return true;
}

/* A module that would have called the runtime before running, and is only seen now, has not run. */
static bool is_fresh(const struct module *module, const struct module_scan *scan)
{
	if (text_never_threaded())
		return true;
	if (!scan->announcement || module->foreign)
		return false;
	return announces_itself(module) || module_segment(module, scan->announcement->init) ||
	       (every_init_calls && object_dynamic(module, DT_INIT));
}

static bool is_vdso(const struct dl_phdr_info *info)
{
	static uintptr_t vdso = UINTPTR_MAX;

	if (vdso == UINTPTR_MAX)
		vdso = getauxval(AT_SYSINFO_EHDR);
	return vdso && (uintptr_t)info->dlpi_phdr - vdso < page_size();
}

static struct module *search_known(const struct dl_phdr_info *info)
{
	for (size_t i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_LOAD)
			return module_at(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
	return NULL;
}

/* The two lists are nearly always in the same order, which saves the search. */
static inline struct module *find_known(const struct dl_phdr_info *info, struct module_scan *scan)
{
	struct module *known = scan->expected;

	if (!known || known->phdrs != info->dlpi_phdr || known->bias != info->dlpi_addr)
		known = search_known(info);
	if (known)
		scan->expected = known->next;
	return known;
}

static int see_object(struct dl_phdr_info *info, size_t size, void *scan)
{
	struct module *known = info->dlpi_name == ghost ? NULL : find_known(info, scan);

	(void)size;
	if (known && object_same(known, info))
		known->seen = scans;
	return 0;
}

static void drop_unloaded(void)
{
	scans++;
	dl_iterate_phdr(see_object, &(struct module_scan){ .expected = first });
	if (text_has_namespaces)
		namespaces_iterate(see_object, &(struct module_scan){ 0 });
	drop_unseen();
	up_to_date = false;
}

/* False if it has to be left for later. */
static bool add_module(const struct module *loaded, const char *name,
                       const struct module_scan *scan)
{
	struct module *module;

	if (!is_ready(loaded, scan))
		return false;
	module = reserve() ? object_create(loaded, name) : NULL;
	if (!module) {
		log_warning("no memory to keep track of %s", name);
		return false;
	}
	link_module(module);
	module->fresh = is_fresh(module, scan);
	module->load = loads;
	for (struct module_watcher *watcher = watchers; watcher; watcher = watcher->next)
		if (watcher->added)
			watcher->added(module);
	module->fresh = false;
	return true;
}

/* Apart, so that the caller has no frame to set up. */
static __attribute__((noinline)) bool add_own(const struct dl_phdr_info *info,
                                              const struct module_scan *scan)
{
	struct module loaded;

	object_describe(&loaded, info);
	/* The first in a namespace made by dlmopen() has a name. */
	loaded.executable = !scan->seen && !info->dlpi_name[0];
	return add_module(&loaded, info->dlpi_name, scan);
}

/* A namespace that has a copy of the library is left to that copy. */
static int add_foreign(struct dl_phdr_info *info, size_t size, void *data)
{
	struct module_scan *scan = data;
	struct namespace_survey survey;
	struct module loaded;

	(void)size;
	if (search_known(info))
		return 0;
	object_describe(&loaded, info);
	/* Its constructor brings a copy of the library. */
	if (!loaded.tables[LATENT_NOTE_ENTRIES].version && announces_itself(&loaded))
		return 0;
	survey = namespace_survey(container_of(info, struct namespace_object, info)->first);
	loaded.foreign = true;
	loaded.untimed = survey.has_blind_unwinder;
	scan->incomplete |= !survey.has_runtime && !add_module(&loaded, info->dlpi_name, scan);
	return 0;
}

/* Until a change is complete, an unwinder or a copy of the library may still be on its way. */
static void add_namespaces(struct module_scan *scan)
{
	if (namespaces_are_changing())
		scan->incomplete = true;
	else
		namespaces_iterate(add_foreign, scan);
}

/* The loader can only be asked for all of its objects, so a known one must cost next to nothing. */
static int add_if_new(struct dl_phdr_info *info, size_t size, void *data)
{
	struct module_scan *scan = data;

	(void)size;
	if (info->dlpi_name != ghost && !find_known(info, scan) && !is_vdso(info) &&
	    !add_own(info, scan))
		scan->incomplete = true;
	scan->seen++;
	return 0;
}

void list_reconcile(const struct dl_phdr_info *info, const struct announcement *announcement,
                    bool in_loader)
{
	/* glibc's count of unloads is not to be trusted once there are several namespaces. */
	if (info->dlpi_subs != unloads || (text_has_namespaces && info->dlpi_adds != loads))
		drop_unloaded();
	if (!up_to_date || info->dlpi_adds != loads) {
		struct module_scan scan = { .announcement = announcement,
			                    .expected = first,
			                    .in_loader = in_loader };

		dl_iterate_phdr(add_if_new, &scan);
		/* The counters cover every namespace. */
		text_has_namespaces |= info->dlpi_adds - info->dlpi_subs != scan.seen;
		/* Only the copy in the program's namespace looks into the others. */
		if (text_has_namespaces && first && first->executable)
			add_namespaces(&scan);
		up_to_date = !scan.incomplete;
	}
	loads = info->dlpi_adds;
	unloads = info->dlpi_subs;
	if (announcement && first && first->executable && module_segment(first, announcement->init))
		every_init_calls = true;
}

void list_drop_absent(void)
{
	scans++;
	for_each_module(module)
		if (object_present(module))
			module->seen = scans;
	drop_unseen();
}

static int find_ghost(struct dl_phdr_info *info, size_t size, void *data)
{
	(void)size;
	(void)data;
	if (memory_compare((uintptr_t)info->dlpi_phdr, 0) == -EFAULT)
		ghost = info->dlpi_name;
	return 0;
}

/* dlclose() unmaps an object, then takes it off the list, then counts it, one object at a time. */
void list_recover(void)
{
	dl_iterate_phdr(find_ghost, NULL);
	unloads = ULLONG_MAX;
}

void list_watch(struct module_watcher *watcher)
{
	struct module_watcher **end = &watchers;

	while (*end)
		end = &(*end)->next;
	watcher->next = NULL;
	*end = watcher;
	if (!watcher->added)
		return;
	for_each_module(module) {
		bool was_fresh = module->fresh;

		module->fresh |= text_never_threaded();
		watcher->added(module);
		module->fresh = was_fresh;
	}
}

struct table_search {
	unsigned type;
	struct module_table table;
};

static int search_object(struct dl_phdr_info *info, size_t size, void *data)
{
	struct table_search *search = data;
	struct module loaded;

	(void)size;
	if (info->dlpi_name == ghost)
		return 0;
	object_describe(&loaded, info);
	search->table = loaded.tables[search->type];
	return search->table.version != 0;
}

struct module_table module_find_table(unsigned type)
{
	struct table_search search = { .type = type };

	dl_iterate_phdr(search_object, &search);
	return search.table;
}

static int needs_announcing(struct dl_phdr_info *info, size_t size, void *data)
{
	struct module loaded;

	(void)size;
	(void)data;
	if (info->dlpi_name == ghost)
		return 0;
	object_describe(&loaded, info);
	return announces_itself(&loaded);
}

bool list_must_wait(void)
{
	return dl_iterate_phdr(needs_announcing, NULL);
}
