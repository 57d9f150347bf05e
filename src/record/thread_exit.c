#include "record/thread_exit.h"

#include <pthread.h>
#include <sys/prctl.h>

#include "base/sys.h"
#include "record/recorder.h"
#include "record/ring.h"
#include "record/writers.h"

/* For these keys pthread_setspecific() allocates nothing. */
#define INLINE_KEYS 32

static pthread_key_t key = INLINE_KEYS;
static __thread bool watched;

static void thread_exits(void *unused)
{
	WRITER_SECTION();

	(void)unused;
	if (!ring_is_joined())
		return;
	sys(prctl, PR_GET_NAME, ring.thread->last_name);
	ring_write(recorder.epoch, EVENT_THREAD_EXIT, 0, (uintptr_t)__builtin_frame_address(0));
}

void thread_exit_prepare(void)
{
	static bool done;

	if (!done && !pthread_key_create(&key, thread_exits) && key >= INLINE_KEYS)
		pthread_key_delete(key);
	done = true;
}

void thread_exit_watch(void)
{
	if (watched || key >= INLINE_KEYS)
		return;
	watched = true;
	pthread_setspecific(key, &watched);
}
