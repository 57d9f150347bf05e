/*
 * The loaded objects and their tables, and the one lock under which code is patched.
 *
 * Unless it says otherwise, everything here is for use inside module_run(), module_try_run() or a
 * watcher, and a struct module is valid only until that returns or its `removed` is called.
 */
#ifndef MODULE_MODULE_H
#define MODULE_MODULE_H

#include <latent/note.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MODULE_BUILD_ID_MAX 64

/* Who may keep a pointer in each module. */
enum module_client {
	MODULE_SITE,
	MODULE_PROMOTE,
	MODULE_RECORD,
	MODULE_CLIENTS
};

/* All zero if the module has no such note. */
struct module_table {
	uint32_t version;
	void *start, *stop;
};

struct module {
	struct module *next;
	uint32_t id;          /* from 1, never used again */
	uintptr_t bias;       /* added to the file's addresses */
	uintptr_t start, end; /* of all its segments */
	uintptr_t file_end;   /* beyond it lie only zeroed variables, which may be gigabytes */
	const ElfW(Phdr) * phdrs;
	size_t phdr_count;
	bool executable;
	bool foreign; /* it is in a namespace of dlmopen(), and may not be relocated yet */
	bool untimed; /* an exception there could not pass a thunk */
	/*
	 * Only during `added`: no thread can be in the module's code, because none of it has run or
	 * because there is no other thread. It may be patched as quiescent.
	 */
	bool fresh;
	uint64_t load; /* is the same for the modules of one dlopen() */
	uint8_t build_id_size;
	uint8_t build_id[MODULE_BUILD_ID_MAX];
	struct module_table tables[LATENT_NOTE_TYPES];
	void *state[MODULE_CLIENTS];

	/* Private to src/module. */
	uint32_t *mark;
	uint64_t seen;

	char path[]; /* absolute where that can be known */
};

struct module_watcher {
	/* The module is relocated. If it calls the runtime, its constructors have yet to run. */
	void (*added)(struct module *module);
	/* Its memory has gone, and may be another module's by now: touch only the struct. */
	void (*removed)(struct module *module);
	struct module_watcher *next; /* private */
};

/*
 * Calls @watcher's `added` for each module now and later; either function may be NULL. Watchers
 * hear of a new module in the order in which they came, and of its end in the opposite order.
 * May be called with or without the lock, once for each watcher.
 */
void module_watch(struct module_watcher *watcher);

/*
 * Takes the patching lock, brings the list up to date and returns @fn(@arg). No module is unmapped
 * and no fork() happens meanwhile. @fn may be NULL. It must not call the loader (dlopen, dlsym,
 * dladdr), nor wait for a thread that might.
 *
 * Returns -EDEADLK if this thread is inside already, and -ENOSYS in a copy of the library that is
 * not the acting one.
 */
int module_run(int (*fn)(void *arg), void *arg);

/*
 * The same for a signal handler or a thread borrowed by a debugger: never blocks, and returns
 * -EAGAIN if this lock, the loader's or the text lock is taken. It drops the modules that have gone
 * and finds no new ones. @fn runs on a stack of the library's, with signals blocked.
 */
int module_try_run(int (*fn)(void *arg), void *arg);

/* Whether this thread holds the patching lock. Callable anywhere. */
bool module_locked(void);

/* During `added`: whether the module may have run already, because a fork was under way. */
bool module_came_late(void);

/* In the order of loading, without the vDSO. */
struct module *module_first(void);
#define for_each_module(each) for (struct module *each = module_first(); each; each = each->next)

/* The first that was loaded after the one with this @id, or NULL. Quick if that is the last. */
struct module *module_after(uint32_t id);
#define for_each_module_after(each, id) \
	for (struct module *each = module_after(id); each; each = each->next)

/* The module whose range holds @address, or NULL. */
struct module *module_at(uintptr_t address);

/* The PT_LOAD segment that holds @address, or NULL. */
const ElfW(Phdr) * module_segment(const struct module *module, uintptr_t address);

/* The path's last part. */
const char *module_name(const struct module *module);

/* The table of this @type if its version is @version; else an empty one. */
struct module_table module_table(const struct module *module, unsigned type, uint32_t version);

/* Whether the module has a relocation against @symbol that it does not define. */
bool module_imports(const struct module *module, const char *symbol);

/* The module's pointer into itself that lies at @place, even before the loader has relocated it. */
uintptr_t module_pointer_at(const struct module *module, const void *place);

/* Whether it imports @symbol for more than calls through its PLT. */
bool module_points_to(const struct module *module, const char *symbol);

/* dl_iterate_phdr() over every namespace. Without the lock. */
int module_iterate_all(int (*visit)(struct dl_phdr_info *info, size_t size, void *data),
                       void *data);

/* To be called by the loader, each time that it tells debuggers of a change. */
void module_loader_changed(void);

/* dlopen() of what is loaded, with more @flags; NULL in a static executable. Without the lock. */
void *module_open_loaded(const char *name, int flags);

/* For src/runtime. */

/* Makes this copy the acting one. */
void module_start(void);

/* A module is about to run its constructors. @init is an address in its _init(), or 0. */
void module_announce(uintptr_t init);

/* Whether dlclose() could unmap it. */
bool module_unloadable(const struct module *module);

/* The first table of @type in any loaded object, in the loader's order. Needs no lock. */
struct module_table module_find_table(unsigned type);

#endif
