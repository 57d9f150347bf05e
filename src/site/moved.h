/* Sites at the entries of functions that have none, whose first instructions the command has moved.
 */
#ifndef SITE_MOVED_H
#define SITE_MOVED_H

#include "abi/entry.h"
#include "arch_probe.h"
#include "site/site.h"

/* Entries with a plain jump, and those with ENTRY_LONG. */
extern const struct site_source site_moved, site_moved_long;

/*
 * Entries with ENTRY_PROBE. Their listener is a C function, which gets the stub, and the registers
 * by DWARF's numbers. A site's function is a tracepoint's id.
 */
extern const struct site_source site_probes;

/* Like any stub of a long jump it is only data, and starts with where that leads. */
struct probe_stub {
	uintptr_t code;
	site_routine *routine;
	const struct site *site;
	uintptr_t module_start;
	struct probe probe;
};

static inline const struct probe *site_probe(const struct site_table *table,
                                             const struct site *site)
{
	return &((const struct probe_stub *)(const void *)table->stubs)[site - table->sites].probe;
}

static inline const struct site_source *entry_source(const struct moved_entry *entry)
{
	if (entry->flags & ENTRY_PROBE)
		return &site_probes;
	return entry->flags & ENTRY_LONG ? &site_moved_long : &site_moved;
}

/* Of a site with a plain jump: whether an unwinder would find no callers on the way to its stub. */
static inline bool site_hides_callers(const struct site_table *table, const struct site *site)
{
	return table->stubs_allocated || site_hop(table, site);
}

/*
 * Gives @module a table for the @count entries from @first on, with all its code in place. A site
 * whose code cannot reach its targets has a span of 0, and must stay off. Returns 0 or an errno.
 */
int site_table_add_moved(struct module *module, const struct moved_entry *first, size_t count,
                         struct site_table **table);

#endif
