/*
 * A process's dynamic symbols, read from its memory: the files may have been upgraded since it
 * loaded them.
 */
#ifndef CLI_ATTACH_DYNAMIC_H
#define CLI_ATTACH_DYNAMIC_H

#include "cli/attach/remote.h"

struct remote_symbol {
	const struct remote_module *module; /* NULL if there is no such symbol */
	uint64_t address;                   /* for a thread's variable, its offset plus the bias */
	uint64_t size;
	bool defined; /* else @address is the entry of the PLT that stands for the function */
};

struct remote_symbol dynamic_symbol(const struct remote *remote, const struct remote_module *module,
                                    const char *name);

/* The word through which the module calls its own function @name, or what replaces that; or 0. */
uint64_t dynamic_slot(const struct remote *remote, const struct remote_module *module,
                      const char *name);

/* glibc's ld.so, or NULL. */
const struct remote_module *dynamic_linker(const struct remote *remote);

/* The definition that ld.so would find first. */
struct remote_symbol dynamic_lookup(const struct remote *remote, const char *name);

#endif
