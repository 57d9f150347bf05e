/* Unpatching the functions that the recorder has dropped to keep within its overhead budget. */
#ifndef RECORD_DROP_H
#define RECORD_DROP_H

/* Does so if there are new ones and nobody is patching. Safe at any instruction. */
void drop_poll(void);

/* For a new recording. Needs the patching lock. */
void drop_reset(void);

#endif
