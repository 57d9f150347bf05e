/*
 * Lets the recorder give a forked child the calls that it inherits. The parent marks the place
 * among its events with a ticket, and the child shows that ticket when it first has something to
 * record. A child of _Fork or clone has none.
 */
#ifndef RECORD_FORK_H
#define RECORD_FORK_H

#include <stdint.h>

/* Handlers for pthread_atfork(). */
void fork_mark(void);
void fork_done_in_parent(void);

/* For a thread that is taking its slot. 0 if it did not begin by a fork. */
uint32_t fork_take_ticket(void);

#endif
