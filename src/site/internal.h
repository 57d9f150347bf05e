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

#endif
