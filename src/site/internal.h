/* What the files of src/site share. */
#ifndef SITE_INTERNAL_H
#define SITE_INTERNAL_H

#include <stdatomic.h>

#include "site/site.h"

/* Every table that has sites, by rising address. */
extern struct site_table *site_tables;

#define for_each_dirty_site(site, table)                                \
	for (struct site *site = (table)->sites + (table)->dirty_first; \
	     site < (table)->sites + (table)->dirty_end; site++)        \
		if (site->dirty)

static inline bool site_is_wanted(const struct site *site)
{
	return atomic_load_explicit(&site->ops, memory_order_relaxed) != site_resume;
}

/* Whether somebody listens to it, and the next commit has to patch it. */
static inline bool site_is_turning_on(const struct site *site)
{
	return site_is_wanted(site) && !site->patched;
}

/* Notes what a NOP that is found in this @form is to hold when it is off again. */
static inline void site_keep_form(struct site *site, enum arch_site_form form)
{
	__builtin_memcpy(site->original,
	                 arch_site_bytes(form == SITE_FORM_JOINED ? SITE_FORM_SPLIT : form),
	                 ARCH_SITE_SIZE);
}

/*
 * Turns on what it can of a table of NOPs whose code is quiescent, and leaves the rest dirty. If it
 * returns true, the cores have yet to be synchronised.
 */
bool bulk_turn_on(struct site_table *table);

/* For when the site has gained or lost the recorder. */
void site_shortcut_renew(struct site_shortcut *shortcut);

/* Gives each of the table's sites its stub, unless that has been done. */
int stubs_create(struct site_table *table);

/* Finds the table @size bytes, in whole pages, for moved code. */
int far_create(struct site_table *table, size_t size);

/* Gives back both. */
void stubs_destroy(struct site_table *table);

/* Before that, if the module stays: gives back the memory of what lies in reserved space. */
void stubs_blank(const struct site_table *table);

/* Makes a reserve again of what no table has of the library's space. */
void stubs_set_aside(void);

/* Makes a reserve of a new module's room for stubs, if the library's space is in it too. */
void stubs_set_aside_in(struct module *module);

/* Frees @table, which its module no longer lists. */
void table_free(struct site_table *table);

/* Whether the site holds its old bytes, or is a NOP that has never been patched. */
bool site_is_restored(const struct site_table *table, const struct site *site);

/* Gives back the room that the batch has kept for tables that have gone. */
void site_shrink_batch(void);

#endif
