/* Threads and a child that wait, compute and take names. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

#define NAP_US 30000

KEEP void nap(void)
{
	usleep(NAP_US);
	BARRIER();
}

/* Uses 20 ms of the CPU, however long that takes. */
KEEP void compute(void)
{
	struct timespec start, now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	do
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < 20000000);
}

static void *sleeper(void *unused)
{
	nap();
	return unused;
}

static void *brief(void *name)
{
	pthread_setname_np(pthread_self(), name);
	return NULL;
}

static void run_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	CHECK_EQ(pthread_create(&thread, NULL, function, argument), 0);
	CHECK_EQ(pthread_join(thread, NULL), 0);
}

/* Switches more often than a CPU's buffer holds, while its recorder is stopped. */
static void flood(void)
{
	int pipes[2][2];
	cpu_set_t one;
	char byte = 0;
	pid_t child;

	CPU_ZERO(&one);
	CPU_SET((size_t)sched_getcpu(), &one);
	CHECK(!sched_setaffinity(0, sizeof(one), &one) && !pipe(pipes[0]) && !pipe(pipes[1]));
	kill(getppid(), SIGSTOP);
	child = fork();
	for (int i = 0; i < 15000; i++)
		CHECK(write(pipes[!child][1], &byte, 1) == 1 &&
		      read(pipes[!!child][0], &byte, 1) == 1);
	if (!child)
		_exit(0);
	kill(getppid(), SIGCONT);
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "flood"))
		flood();
	if (argc > 1)
		return 0;
	nap();
	compute();
	run_thread(sleeper, NULL);
	run_thread(brief, "short-lived");
	if (!fork()) {
		nap();
		prctl(PR_SET_NAME, "last-words");
		_exit(0);
	}
	wait(NULL);
	if (!fork())
		execl(argv[0], argv[0], "brief", "two words", NULL);
	wait(NULL);
	return 0;
}
