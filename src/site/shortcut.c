/* Sites that jump to code of the hooks' own in place of their stubs. */
#include "site/internal.h"

struct site_shortcut *site_shortcut(const struct site_table *table, const struct site *site)
{
	if (site->has_shortcut)
		for_each_shortcut(shortcut, table)
			if (shortcut->site == site && shortcut->taken)
				return shortcut;
	return NULL;
}

void site_take_shortcut(struct site_table *table, struct site *site, struct site_shortcut *shortcut)
{
	struct site_shortcut *old = site_shortcut(table, site);

	if (old) {
		site_shortcut_offer(old, NULL);
		old->taken = false;
	}
	site->has_shortcut = shortcut;
	if (shortcut)
		shortcut->taken = true;
}

void site_shortcut_offer(struct site_shortcut *shortcut, void *hooks)
{
	shortcut->offered = hooks;
	site_shortcut_renew(shortcut);
}

void site_shortcut_renew(struct site_shortcut *shortcut)
{
	/* Pairs with the second load of it, in the shortcut's code. */
	shortcut->hooks = shortcut->site->next == site_resume ? shortcut->offered : NULL;
}
