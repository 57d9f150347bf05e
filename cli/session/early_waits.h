/*
 * Waits for locks that began before the recording. No thunk will see such a call return, so the
 * thread is watched through /proc until it leaves its system call.
 */
#ifndef CLI_SESSION_EARLY_WAITS_H
#define CLI_SESSION_EARLY_WAITS_H

#include "cli/attach/steps.h"
#include "cli/session/tasks.h"

/* Once events flow, and before any is read. */
void early_waits_find(struct tasks *tasks, const struct catalog *catalog,
                      const struct attachment *attachment);

/* Not while a thread may be borrowed. It looks less often the longer a wait has lasted. */
void early_waits_watch(struct tasks *tasks);

/* Before detaching: whatever is then held or waited for is known to last only until now. */
void early_waits_finish(struct tasks *tasks);

#endif
