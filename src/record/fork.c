#include "record/fork.h"

#include "record/recorder.h"
#include "record/ring.h"
#include "record/writers.h"

static __thread uint32_t ticket;

/* A thread that has recorded nothing has only the calls of its own ticket, and passes that on. */
void fork_mark(void)
{
	WRITER_SECTION();
	uint32_t epoch = recorder.epoch;

	if (!ring_is_joined())
		return;
	ticket = recorder.map.header->status.forks++ % EVENT_MAX_ID + 1;
	ring_write(epoch, EVENT_FORK, ticket, (uintptr_t)__builtin_frame_address(0));
}

void fork_done_in_parent(void)
{
	if (ring_is_joined())
		ticket = 0;
}

uint32_t fork_take_ticket(void)
{
	uint32_t taken = ticket;

	ticket = 0;
	return taken;
}
