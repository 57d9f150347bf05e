/* How a site that is on reaches its ops word. Each CPU has its own arch/<cpu>/route.c. */
#ifndef SITE_ROUTE_H
#define SITE_ROUTE_H

#include "site/site.h"

struct text_batch;

/* Looks at a table's sites, once, and returns how many bytes of stubs they need. */
size_t route_plan(struct site_table *table);

/* Whether the stubs may lie at @stubs: in space with unwind information, if @reserved. */
bool route_suits(const struct site_table *table, const uint8_t *stubs, bool reserved);

/* Encodes, into @draft, the code that will lie at table->stubs. */
void route_write_stubs(const struct site_table *table, uint8_t *draft);

/* Queues what must be in the module's code before the sites that are about to turn on do so. */
void route_queue_groundwork(const struct site_table *table, struct text_batch *batch);

/* Encodes what @site holds while it is on. False if it can reach no stub. */
bool route_encode(const struct site_table *table, const struct site *site, uint8_t *code);

#endif
