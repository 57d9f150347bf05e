/* Code of a site's own, which runs its hooks with no stub or trampoline. Inside module_run(). */
#ifndef HOOK_CODE_H
#define HOOK_CODE_H

#include "hook/chain.h"
#include "site/site.h"

/* Gives @site, which is about to be turned on for @chain, such code if there is room. */
void hook_code_choose(struct site_table *table, struct site *site, const struct chain *chain);

/* Tells that code, if the site has any, of the site's new @chain. It may be NULL. */
void hook_code_publish(struct site_table *table, struct site *site, struct chain *chain);

#endif
