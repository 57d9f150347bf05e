/* Recording USDT probes. They are moved entries, but for what happens at the site. */
#ifndef RECORD_PROBE_H
#define RECORD_PROBE_H

#include "record/question.h"

bool ask_probes(struct questions *questions, struct module *module,
                struct session_request *request);

/* Whether the runtime can act on @probe without harm to @module. */
struct probe;
bool probe_is_sound(const struct module *module, const struct probe *probe);

/* Records the hits of @site as the tracepoint @id, and raises its semaphore. */
void record_probe(struct site_table *table, struct site *site, uint32_t id);

/* Lowers every semaphore that has been raised in @module. The sites stay as they are. */
void record_no_probes(const struct module *module);

#endif
