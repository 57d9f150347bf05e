/* What the files of src/site share. */
#ifndef SITE_INTERNAL_H
#define SITE_INTERNAL_H

#include "site/site.h"

/* Every table that has sites, by rising address. */
extern struct site_table *site_tables;

#define for_each_dirty_site(site, table)                                \
	for (struct site *site = (table)->sites + (table)->dirty_first; \
	     site < (table)->sites + (table)->dirty_end; site++)        \
		if (site->dirty)

/* Whether somebody listens to it, and the next commit has to patch it. */
bool site_is_turning_on(const struct site *site);

/* Gives each of the table's sites its stub, unless that has been done. */
int stubs_create(struct site_table *table);

/* Finds the table @size bytes, in whole pages, for moved code. */
int far_create(struct site_table *table, size_t size);

/* Gives back both. */
void stubs_destroy(struct site_table *table);

#endif
