/*
 * A loaded object's own exported functions, without dlsym(), which allocates, takes the loader's
 * main lock and resets dlerror(). These need no module_run().
 */
#ifndef MODULE_DYNAMIC_H
#define MODULE_DYNAMIC_H

#include <link.h>

struct module;

/* NULL if @object does not define @name. */
void *dynamic_lookup(const struct dl_phdr_info *object, const char *name);
void *dynamic_lookup_section(const ElfW(Dyn) * entry, uintptr_t bias, const char *name);
void *module_function(const struct module *module, const char *name);
void *dynamic_lookup_vdso(const char *name);

#endif
