/* Using the slack of cli/attach/code.h, which every command would choose alike. */
#ifndef CLI_ATTACH_SLACK_H
#define CLI_ATTACH_SLACK_H

#include "cli/attach/remote.h"

/*
 * In an errand: waits for other commands, refreshes @remote and returns @work(@remote, @data). Then
 * moves the threads that were left waiting to the best copy, and wipes the slack if it is vacant.
 */
int slack_run(struct remote *remote, int (*work)(struct remote *remote, void *data), void *data);

#endif
