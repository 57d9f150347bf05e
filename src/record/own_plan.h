/* Answers the requests of a program that records itself. All of this needs the patching lock. */
#ifndef RECORD_OWN_PLAN_H
#define RECORD_OWN_PLAN_H

#include <latent/record.h>

#include "trace/pipeline/catalog.h"

struct module;

/* To read it, it is enough to keep own_plan_reset() out. */
extern struct catalog own_catalog;

/* Empties the catalog, and copies the patterns. Returns 0 or -ENOMEM. */
int own_plan_reset(const struct latent_record_opts *opts);

void own_plan_answer(struct module *module, struct session_request *request);

#endif
