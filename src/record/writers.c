#include "record/writers.h"

#include <errno.h>

#include "base/sys.h"
#include "grace/grace.h"

/* MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ and its registration, from Linux 5.10. */
#define RESTART_SEQUENCES (1 << 7)
#define REGISTER_RESTARTS (1 << 8)

_Alignas(4) atomic_bool writers_are_marked;

/* A sequence can outlast a stop without being preempted, as in a page fault. */
static void restart_sequences(void)
{
	if (sys(membarrier, RESTART_SEQUENCES, 0) == -EPERM &&
	    !sys(membarrier, REGISTER_RESTARTS, 0))
		sys(membarrier, RESTART_SEQUENCES, 0);
}

int writers_wait(void)
{
	grace_prepare();
	if (!atomic_exchange(&writers_are_marked, true))
		return 0;
	restart_sequences();
	return grace_wait(&writers_are_marked);
}
