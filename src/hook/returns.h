/* Functions that would notice a thunk's address in place of their return address. */
#ifndef HOOK_RETURNS_H
#define HOOK_RETURNS_H

#include "site/site.h"

/* Sets needs_return_address in @table's sites, the first time. For use inside module_run(). */
void returns_examine(struct site_table *table);

#endif
