#include "cli/base/worker.h"

#include <sched.h>
#include <signal.h>

#include "cli/base/clock.h"
#include "common/macros.h"

int worker_start(struct worker *worker, void *(*job)(void *data), void *data)
{
	sigset_t all, mask;
	int error;

	/* A fault stays deliverable, for whoever handles one. */
	sigfillset(&all);
	sigdelset(&all, SIGBUS);
	sigdelset(&all, SIGSEGV);
	pthread_sigmask(SIG_BLOCK, &all, &mask);
	error = pthread_create(&worker->thread, NULL, job, data);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	worker->busy = !error;
	return error;
}

bool worker_wait(struct worker *worker, uint64_t ns)
{
	uint64_t end = clock_ns(CLOCK_REALTIME) + ns;
	struct timespec limit = { (time_t)(end / NSEC_PER_SEC), (long)(end % NSEC_PER_SEC) };

	if (worker->busy)
		worker->busy = ns ? pthread_timedjoin_np(worker->thread, NULL, &limit)
		                  : pthread_tryjoin_np(worker->thread, NULL);
	return !worker->busy;
}

void worker_join(struct worker *worker)
{
	if (worker->busy)
		pthread_join(worker->thread, NULL);
	worker->busy = false;
}

size_t usable_cpus(size_t most)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return most; /* there are too many for the set */
	return min((size_t)CPU_COUNT(&cpus), most);
}
