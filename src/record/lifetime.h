/* How a process comes to be recorded, and how that ends. */
#ifndef RECORD_LIFETIME_H
#define RECORD_LIFETIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct own_hooks;

/* Joins the recording that the environment names, if any. */
void record_start(void);

/* The control block's record_step. */
int record_step(uint32_t step, uint64_t argument);

/* Puts the code back and lets go of the arena if the recorder has gone. Safe at any instruction. */
void record_notice_end(void);

/* A call has been made on a stack that is no thread's own. Safe at any instruction. */
void record_notice_other_stack(void);

/* Does so although the recorder goes on. Not under the patching lock. */
void record_end_early(void);

/* Likewise, but safe at any instruction. False if the locks stay taken: then only events stop. */
bool record_try_ending(void);

/* For a process that records itself, under the patching lock. */
bool record_is_engaged(void);
int record_begin_own(void *arena, size_t size, const struct own_hooks *own);
void record_end_own(void);

/* Private memory that costs nothing until used, in place of @over if given; or a negative errno. */
long record_map_blank(void *over, size_t size);

#endif
