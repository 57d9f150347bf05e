/* Recording a command from its start to the end of its last descendant. */
#ifndef CLI_SESSION_LAUNCH_H
#define CLI_SESSION_LAUNCH_H

#include "cli/session/tracer.h"

/* Returns this command's exit status: the command's own, if it ran. */
int record_command(struct record_settings *settings, char **command);

#endif
