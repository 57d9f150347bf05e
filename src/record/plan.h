/* Asks the recorder for each module's plan, applies it and undoes it, under the patching lock. */
#ifndef RECORD_PLAN_H
#define RECORD_PLAN_H

#include <stdbool.h>

/* Does every loaded module, in one batch. It waits for the answers. */
void plan_all(void);

/*
 * The same in steps that are short and never wait, for a borrowed thread. Returns an enum
 * control_progress or a negative errno.
 */
int plan_step(bool world_stopped);

/* Whether every loaded module has been done. */
bool plan_is_whole(void);

/* From now on, does each module that is loaded during a recording. */
void plan_watch(void);

/* Undoes a short step's worth, or @all. Returns as plan_step(). */
int plan_undo(bool all);

#endif
