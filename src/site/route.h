/* How the sites of a table reach their ops words while they are on. */
#ifndef SITE_ROUTE_H
#define SITE_ROUTE_H

#include "site/site.h"

struct text_batch;

struct route {
	/* Looks at the sites, once, and returns how many bytes of stubs they need. */
	size_t (*plan)(struct site_table *table);
	/* Whether the stubs may lie at @stubs: in space with unwind information, if @reserved. */
	bool (*suits)(const struct site_table *table, const uint8_t *stubs, bool reserved);
	/* Encodes, into @draft, the code that will lie at table->stubs. */
	void (*write_stubs)(const struct site_table *table, uint8_t *draft);
	/* Queues what must be in the module's code before sites turn on. May be NULL. */
	void (*queue_groundwork)(const struct site_table *table, struct text_batch *batch);
	/* Encodes what @site holds while it is on. False if it can reach no stub. */
	bool (*encode)(const struct site_table *table, const struct site *site, uint8_t *code);
};

extern const struct route route_by_own_stubs;

static inline const struct route *route_of(const struct site_table *table)
{
	return table->source->route ?: &route_by_own_stubs;
}

#endif
