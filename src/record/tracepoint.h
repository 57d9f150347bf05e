/* Recording tracepoints. */
#ifndef RECORD_TRACEPOINT_H
#define RECORD_TRACEPOINT_H

#include "common/item.h"
#include "module/module.h"

/* Records the tracepoint's events under @id, or stops if that is 0. Inside module_run(). */
int record_tracepoint(const struct latent_item *item, uint32_t id);
void record_no_tracepoints(const struct module *module);

#endif
