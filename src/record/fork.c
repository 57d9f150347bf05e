#include "record/fork.h"

#include "record/recorder.h"
#include "record/ring.h"

static __thread uint32_t ticket;

/* A thread that has recorded nothing has no calls but those of its own ticket, which it passes on.
 */
static bool has_recorded(void)
{
	return ring.generation == recorder_process.generation;
}

void fork_mark(void)
{
	if (!has_recorded())
		return;
	ticket = recorder.map.header->status.forks++ % EVENT_MAX_ID + 1;
	ring_write(EVENT_FORK, ticket, (uintptr_t)__builtin_frame_address(0));
}

void fork_done_in_parent(void)
{
	if (has_recorded())
		ticket = 0;
}

uint32_t fork_take_ticket(void)
{
	uint32_t taken = ticket;

	ticket = 0;
	return taken;
}
