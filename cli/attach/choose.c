#include "cli/attach/choose.h"

#include <unistd.h>

#include "cli/attach/tracee.h"
#include "cli/base/clock.h"

/* On a busy machine, a loader lock that is seldom free can take some seconds to get. */
#define RETRY_NS (30 * NSEC_PER_SEC)
#define CHOOSY_NS (NSEC_PER_SEC / 2) /* for so long, the better threads alone are tried */
#define PAUSE_US 160
#define TRIES_EACH 4
#define MAX_REFUSALS 200

static uint64_t give_up_ns = UINT64_MAX;

void choose_give_up_at(uint64_t ns)
{
	give_up_ns = ns;
}

/* Best first. */
static id_array rank_threads(const struct remote *remote, bool choosy)
{
	id_array threads = remote_threads(remote), by_activity[ACTIVITY_FRAGILE + 1] = { 0 };
	struct proc_syscall unused;

	array_for_each(tid, &threads) {
		enum activity activity = tracee_activity(remote, *tid, &unused);

		array_push(&by_activity[activity], *tid);
	}
	threads.count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(by_activity); i++) {
		bool wanted =
			i < ACTIVITY_FRAGILE && (i < ACTIVITY_TIMED || !choosy || !threads.count);

		array_for_each(tid, &by_activity[i])
			if (wanted)
				array_push(&threads, *tid);
		array_free(&by_activity[i]);
	}
	return threads;
}

int choose_thread(const struct remote *remote,
                  int (*attempt)(const struct remote *remote, int tid, void *data), void *data)
{
	static int last; /* the thread that served last time */
	uint64_t start = clock_ns(CLOCK_MONOTONIC), spent = 0;
	struct proc_syscall unused;

	for (size_t turn = 0, refusals = 0; remote_is_there(remote); turn++) {
		int result;

		if (turn || !last || tracee_activity(remote, last, &unused) > ACTIVITY_RUNNING) {
			id_array threads = rank_threads(remote, spent < CHOOSY_NS);

			last = threads.count ? threads.items[turn / TRIES_EACH % threads.count] : 0;
			array_free(&threads);
		}
		result = last ? attempt(remote, last, data) : -EAGAIN;
		if (result != -EAGAIN && result != -ESRCH &&
		    (result != -EREFUSED || ++refusals > MAX_REFUSALS))
			return result;
		spent = clock_ns(CLOCK_MONOTONIC) - start;
		if (spent > RETRY_NS || start + spent > give_up_ns)
			return -EAGAIN;
		usleep(PAUSE_US);
	}
	return -ESRCH;
}
