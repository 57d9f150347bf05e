/* A job that runs on a thread of its own, which takes no signals. */
#ifndef CLI_BASE_WORKER_H
#define CLI_BASE_WORKER_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Idle when zeroed. */
struct worker {
	pthread_t thread;
	bool busy; /* until worker_wait() or worker_join() has seen the job end */
};

/* Returns 0, or an errno if the system gives no thread. */
int worker_start(struct worker *worker, void *(*job)(void *data), void *data);

/* Waits for at most @ns. Returns whether the worker is idle. */
bool worker_wait(struct worker *worker, uint64_t ns);
void worker_join(struct worker *worker);

/* How many CPUs this process may run on, or @most. */
size_t usable_cpus(size_t most);

#endif
