/* Recording a process that is already running. */
#ifndef CLI_SESSION_ATTACH_H
#define CLI_SESSION_ATTACH_H

#include "cli/session/tracer.h"

/* Records settings->pid until it ends, a signal comes or settings->duration_ns has passed. */
int record_process(struct record_settings *settings);

#endif
