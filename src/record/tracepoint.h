/* Recording tracepoints. */
#ifndef RECORD_TRACEPOINT_H
#define RECORD_TRACEPOINT_H

#include "common/item.h"
#include "module/module.h"

/* Records the tracepoint's events under @id, or stops if that is 0. Inside module_run(). */
int record_tracepoint(const struct latent_item *item, uint32_t id);
void record_no_tracepoints(const struct module *module);

/* The arguments of one event. The masks have a bit for each. */
struct hit {
	uint64_t values[LATENT_MAX_ARGUMENTS];
	uint32_t count;
	uint32_t strings, unreadable;
};

/* Copies the strings, and writes the event. */
void record_hit(uint32_t epoch, uint32_t id, const struct hit *hit);

#endif
