/* What the files of src/site share. */
#ifndef SITE_INTERNAL_H
#define SITE_INTERNAL_H

#include "site/site.h"

/* Every table that has sites, by rising address. */
extern struct site_table *site_tables;

/* Gives each of the table's sites its stub, unless that has been done. */
int stubs_create(struct site_table *table);
void stubs_destroy(struct site_table *table);

#endif
