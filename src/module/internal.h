/* What the files of src/module share. */
#ifndef MODULE_INTERNAL_H
#define MODULE_INTERNAL_H

#include "module/module.h"

/* object.c: one loaded object. */

/* Fills in what the headers and notes say, and zeroes the rest. */
void object_describe(struct module *module, const struct dl_phdr_info *info);
struct module *object_create(const struct module *description, const char *name);
void object_destroy(struct module *module);

/* The first entry with @tag in the dynamic section, or NULL. */
ElfW(Dyn) * object_dynamic(const struct module *module, long tag);

/* Whether @info, which the loader gives now, is of the very load that @known was made from. */
bool object_same(const struct module *known, const struct dl_phdr_info *info);

/* Whether @module is still mapped. Needs no lock of the loader's. */
bool object_present(const struct module *module);

/* loader_lock.c: keeps dlclose() from unmapping. Where it is not found, trying always succeeds. */

void loader_lock_find(void);
bool loader_lock_try(void);
void loader_lock_release(void);

/* For the child of a fork, where the lock's holder does not exist. Returns whether it was held. */
bool loader_lock_reopen(void);

/* namespaces.c: what dlmopen() has loaded. The caller holds one of the loader's locks. */

void namespaces_find(void);
bool namespaces_are_changing(void);

struct namespace_object {
	struct dl_phdr_info info;
	const struct link_map *first; /* of its namespace */
};

/* As dl_iterate_phdr(). Each @info is part of a struct namespace_object. */
int namespaces_iterate(int (*visit)(struct dl_phdr_info *info, size_t size, void *data),
                       void *data);

struct namespace_survey {
	bool has_runtime;
	bool has_blind_unwinder; /* it asks dl_iterate_phdr(), and so would not find the thunks */
};

struct namespace_survey namespace_survey(const struct link_map *first);

/* list.c: all of them. The caller holds the patching lock. */

struct announcement {
	uintptr_t init;
};

/*
 * Inside dl_iterate_phdr(), which gave @info. @announcement may be NULL. @in_loader says that this
 * thread is the one that is loading.
 */
void list_reconcile(const struct dl_phdr_info *info, const struct announcement *announcement,
                    bool in_loader);
void list_drop_absent(void);
/* In the child of a fork that may have cut a dlclose() short. */
void list_recover(void);
void list_watch(struct module_watcher *watcher);
/* Whether any object has keys or their like, which are set before it runs. Needs no lock. */
bool list_must_wait(void);

#endif
