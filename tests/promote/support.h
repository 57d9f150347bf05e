/* What the programs of this folder share: numbered targets, and a look at one site. */
#ifndef TESTS_PROMOTE_SUPPORT_H
#define TESTS_PROMOTE_SUPPORT_H

#include <latent/promote.h>
#include <string.h>

#include "check.h"

/* Enough misses for a site to learn even if it has backed off and has to wait for a batch. */
#define PLENTY 600000

struct view {
	const void *target; /* what was asked for */
	bool found;
	struct latent_promote_site site;
	uint64_t hits;
};

static inline int look_at_site(const struct latent_promote_site *site, void *data)
{
	struct view *view = (struct view *)data;

	for (size_t i = 0; i < site->target_count; i++) {
		if (site->targets[i].address == view->target) {
			view->found = true;
			view->site = *site;
			view->hits = site->targets[i].hits;
		}
	}
	return 0;
}

/* The site that has promoted @target, if any. */
static inline struct view holder_of(const void *target)
{
	struct view view;

	memset(&view, 0, sizeof(view));
	view.target = target;
	CHECK_EQ(latent_promote_each(look_at_site, &view), 0);
	return view;
}

#define PROMOTED(target) (holder_of((const void *)(target)).found)

#endif
