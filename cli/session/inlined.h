/* Where the functions went that patterns name in vain. */
#ifndef CLI_SESSION_INLINED_H
#define CLI_SESSION_INLINED_H

#include "cli/session/planner.h"

/* Says so for each pattern that has matched only inlined functions. Needs the planner's lock. */
void inlined_tell(struct planner *planner);

#endif
