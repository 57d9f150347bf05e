#include "base/atfork.h"

#include "base/sys.h"
#include "common/macros.h"
#include "common/signals.h"

static struct fork_handlers deferred;

/* libc lets no program block its own two signals, and blocks both or neither itself. */
static bool thread_is_borrowed(void)
{
	uint64_t mask = 0;

	sys(rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof(mask));
	return mask & CANCEL_SIGNAL && !(mask & SETID_SIGNAL);
}

void atfork_add(void (*prepare)(void), void (*parent)(void), void (*child)(void))
{
	if (thread_is_borrowed() && deferred.count < ARRAY_SIZE(deferred.each))
		deferred.each[deferred.count++] = (struct fork_handler){ prepare, parent, child };
	else
		pthread_atfork(prepare, parent, child);
}

const struct fork_handlers *atfork_deferred(void)
{
	return &deferred;
}
