/* Recording a process that is already running. */
#ifndef CLI_SESSION_ATTACH_H
#define CLI_SESSION_ATTACH_H

#include "cli/session/tracer.h"

struct option_spec;

/* Reads -p's value into the pids of a struct record_settings. */
const char *option_add_pids(const struct option_spec *option, void *field, const char *text);

/* Records settings->pids until they end, a signal comes or settings->duration_ns has passed. */
int record_process(struct record_settings *settings);

/* Whether it was a signal that ended that. */
bool record_was_interrupted(void);

#endif
