/* Sites at the entries of functions that have none, whose first instructions the command has moved.
 */
#ifndef SITE_MOVED_H
#define SITE_MOVED_H

#include "abi/entry.h"
#include "arch_probe.h"
#include "site/site.h"

extern const struct site_source site_moved;

/*
 * Entries with ENTRY_PROBE. Their listener is a C function, which gets the site, an address in its
 * stub, and the registers by DWARF's numbers. A site's function is a tracepoint's id.
 */
extern const struct site_source site_probes;

#define PROBE_STUB_SIZE 256

struct probe_stub {
	_Alignas(PROBE_STUB_SIZE) uint8_t code[ARCH_PROBE_CODE_SIZE];
	uintptr_t module_start;
	struct probe probe;
};

_Static_assert(sizeof(struct probe_stub) == PROBE_STUB_SIZE, "an address in it tells its start");

static inline const struct probe_stub *probe_stub_at(uintptr_t address)
{
	return (const struct probe_stub *)align_down(address, (uintptr_t)PROBE_STUB_SIZE);
}

static inline const struct probe *site_probe(const struct site_table *table,
                                             const struct site *site)
{
	return &probe_stub_at((uintptr_t)table->stubs)[site - table->sites].probe;
}

static inline const struct site_source *entry_source(const struct moved_entry *entry)
{
	return entry->flags & ENTRY_PROBE ? &site_probes : &site_moved;
}

/*
 * Gives @module a table for the @count entries from @first on, with all its code in place. A site
 * whose code cannot reach its targets has a span of 0, and must stay off. Returns 0 or an errno.
 */
int site_table_add_moved(struct module *module, const struct moved_entry *first, size_t count,
                         struct site_table **table);

#endif
