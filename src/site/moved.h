/* Sites at the entries of functions that have none, whose first instructions the command has moved.
 */
#ifndef SITE_MOVED_H
#define SITE_MOVED_H

#include "abi/entry.h"
#include "site/site.h"

extern const struct site_source site_moved;

/*
 * Gives @module a table for the @count entries from @first on, with all its code in place. A site
 * whose code cannot reach its targets has a span of 0, and must stay off. Returns 0 or an errno.
 */
int site_table_add_moved(struct module *module, const struct moved_entry *first, size_t count,
                         struct site_table **table);

#endif
