#include "cli/session/ticker.h"

#include <string.h>
#include <sys/prctl.h>

#include "cli/base/clock.h"
#include "cli/base/message.h"

/* It sleeps, since on a busy machine a thread that spins loses its CPU for milliseconds. */
static void *tick(void *data)
{
	struct ticker *ticker = data;

	prctl(PR_SET_NAME, "latent-tick");
	prctl(PR_SET_TIMERSLACK, 1);
	while (!ticker->stop) {
		uint64_t now = clock_ns(CLOCK_MONOTONIC);

		atomic_store_explicit(ticker->word, now, memory_order_relaxed);
		if (now - ticker->last_ns > ticker->longest_ns)
			ticker->longest_ns = now - ticker->last_ns;
		ticker->last_ns = now;
		nanosleep(&(struct timespec){ 0, TICK_NS }, NULL);
	}
	return NULL;
}

void ticker_start(struct ticker *ticker, _Atomic uint64_t *word)
{
	int error;

	ticker->word = word;
	*word = ticker->last_ns = clock_ns(CLOCK_MONOTONIC);
	error = worker_start(&ticker->worker, tick, ticker);
	if (error)
		die("cannot start the thread of the tick clock: %s\nChoose another --clock.",
		    strerror(error));
}

void ticker_stop(struct ticker *ticker)
{
	if (!ticker->word)
		return;
	ticker->stop = true;
	worker_join(&ticker->worker);
	ticker->word = NULL;
}

uint64_t ticker_resolution(const struct ticker *ticker)
{
	uint64_t last_ns = ticker->last_ns, unfinished_ns = clock_ns(CLOCK_MONOTONIC) - last_ns;

	return max(max((uint64_t)ticker->longest_ns, unfinished_ns), (uint64_t)TICK_NS);
}
