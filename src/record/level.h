/* Following the recorder as it moves functions between unpatched, counted and timed. */
#ifndef RECORD_LEVEL_H
#define RECORD_LEVEL_H

/* Does so if something has changed and nobody is patching. Safe at any instruction. */
void levels_poll(void);

/* For a new recording. Needs the patching lock. */
void levels_reset(void);

#endif
