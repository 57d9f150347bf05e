/* What in a process would be harmed by thunks, so that its calls can only be counted. */
#ifndef RECORD_HAZARD_H
#define RECORD_HAZARD_H

#include <stdbool.h>

/*
 * Looks at the modules that have come since the last call, and tells the recorder of what it finds.
 * Needs the patching lock.
 */
bool hazard_found(void);

/* For a new recording. */
void hazard_reset(void);

#endif
