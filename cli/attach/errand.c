#include "cli/attach/errand.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/attach/tracee.h"
#include "cli/base/message.h"

static pid_t command;

void *errand_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
	                    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		die("out of memory");
	return memory;
}

void errand_memory_free(void *memory, size_t size)
{
	munmap(memory, size);
}

bool errand_is_orphan(void)
{
	return getppid() != command;
}

static void become_errand(void)
{
	sigset_t alarms;

	setpgid(0, 0);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGALRM, SIG_DFL);
	sigemptyset(&alarms);
	sigaddset(&alarms, SIGALRM);
	sigprocmask(SIG_UNBLOCK, &alarms, NULL);
	prctl(PR_SET_NAME, "latent-ptrace");
	prctl(PR_SET_TIMERSLACK, 1);
	/* While this process waits for a CPU, so does a stopped thread. Only root gets this. */
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
}

int errand_run(int (*work)(void *data), void (*meanwhile)(void *data), void *data)
{
	int *shared = errand_memory(sizeof(*shared)), result;
	sigset_t all, mask;
	pid_t pid, reaped = 0;

	*shared = -ECHILD;
	command = getpid();
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &mask);
	pid = fork();
	if (!pid) {
		become_errand();
		*shared = work(data);
		tracee_await_latecomers();
		_exit(0);
	}
	if (pid < 0)
		*shared = -errno;
	sigprocmask(SIG_SETMASK, &mask, NULL);
	while (pid > 0 && (!reaped || (reaped < 0 && errno == EINTR))) {
		if (meanwhile)
			meanwhile(data);
		reaped = waitpid(pid, NULL, meanwhile ? WNOHANG : 0);
	}
	result = *shared;
	errand_memory_free(shared, sizeof(*shared));
	return result;
}
