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

/*
 * Takes the last key that will do. The libc of a dlmopen() namespace deals out keys of its own,
 * from 0, and keeps their values in the same slots.
 */
static pthread_key_t create_key(void)
{
	pthread_key_t taken[INLINE_KEYS], next;
	size_t count = 0;

	while (!pthread_key_create(&next, thread_exits)) {
		if (next >= INLINE_KEYS || count == INLINE_KEYS) {
			pthread_key_delete(next);
			break;
		}
		taken[count++] = next;
	}
	for (size_t i = 0; i + 1 < count; i++)
		pthread_key_delete(taken[i]);
	return count ? taken[count - 1] : INLINE_KEYS;
}

void thread_exit_prepare(void)
{
	static bool done;

	if (!done)
		key = create_key();
	done = true;
}

void thread_exit_watch(void)
{
	if (watched || key >= INLINE_KEYS)
		return;
	watched = true;
	pthread_setspecific(key, &watched);
}
