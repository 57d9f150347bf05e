/* Asks the recorder what to do with each module's sites, and does it. Inside module_run(). */
#ifndef RECORD_PLAN_H
#define RECORD_PLAN_H

/* Does so for the modules that are loaded, in one batch, and from then on for each that comes. */
void plan_all(void);

#endif
