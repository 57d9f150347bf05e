/* How a process comes to be recorded, and how that ends. */
#ifndef RECORD_LIFETIME_H
#define RECORD_LIFETIME_H

#include <stdint.h>

/* Joins the recording that the environment names, if any. */
void record_start(void);

/* The control block's record_step. */
int record_step(uint32_t step, uint64_t argument);

/* If the recorder has gone, puts the code back and lets go of the arena. Safe at any instruction.
 */
void record_notice_end(void);

#endif
