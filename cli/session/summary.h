/* What the command adds to a pipeline's own account of what its trace lacks. */
#ifndef CLI_SESSION_SUMMARY_H
#define CLI_SESSION_SUMMARY_H

#include "cli/session/planner.h"
#include "cli/session/settings.h"

/* After pipeline_end(). It speaks to the user only if the pipeline does. */
void summarise(struct pipeline *pipeline, struct planner *planner,
               const struct record_settings *settings);

#endif
