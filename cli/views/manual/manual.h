/* Manual pages and shell completion, made from the commands' descriptions. All go to stdout. */
#ifndef CLI_VIEWS_MANUAL_MANUAL_H
#define CLI_VIEWS_MANUAL_MANUAL_H

#include "cli/base/command.h"

void manual_overview(void);
void manual_command(const struct command *command);

void completion_bash(void);
void completion_zsh(void);

#endif
