/* Which sites a hook is meant for. For use inside module_run(), but for selection_init(). */
#ifndef HOOK_SELECT_H
#define HOOK_SELECT_H

#include "hook/chain.h"
#include "module/module.h"
#include "site/site.h"

/* Copies from @opts. Returns 0, -EINVAL or -ENOMEM. */
int selection_init(struct hook_selection *selection, const struct latent_hook_opts *opts);
void selection_free(struct hook_selection *selection);

/* Returns -ENXIO unless each address is a function with a site; or -ENOMEM. */
int selection_check_addresses(const struct hook_selection *selection);

/* Drops the addresses in a module that has gone, lest they select from the next one there. */
void selection_forget(struct hook_selection *selection, const struct module *module);

/* False if nothing in @module can be selected, whatever it holds. */
bool selection_reaches(const struct hook_selection *selection, const struct module *module);

/*
 * Sets @chosen, a zeroed byte for each site, to 1 for the selected ones. Returns 0; or 1 if names
 * are missing, so that more may have been meant; or -ENODATA if the exclusion cannot be applied.
 */
int selection_choose(const struct hook_selection *selection, const struct site_table *table,
                     uint8_t *chosen);

/* The site of the function that starts at @function, or NULL. */
struct site *site_of_function(const struct site_table *table, uintptr_t function);

#endif
