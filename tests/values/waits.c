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

/* Takes turns with a child on one CPU, and calls no function of its own. */
static void switch_often(int rounds, int pause_every)
{
	int pipes[2][2];
	cpu_set_t one;
	char byte = 0;
	pid_t child;

	CPU_ZERO(&one);
	CPU_SET((size_t)sched_getcpu(), &one);
	CHECK(!sched_setaffinity(0, sizeof(one), &one) && !pipe(pipes[0]) && !pipe(pipes[1]));
	child = fork();
	for (int i = 1; i <= rounds; i++) {
		CHECK(child || read(pipes[0][0], &byte, 1) == 1);
		CHECK(write(pipes[!child][1], &byte, 1) == 1);
		CHECK(!child || read(pipes[1][0], &byte, 1) == 1);
		if (i % pause_every == 0)
			usleep(5000);
	}
	if (!child)
		_exit(0);
}

/* Switches more often than a CPU's buffer holds, while its recorder is stopped. */
static void flood(void)
{
	kill(getppid(), SIGSTOP);
	switch_often(15000, 15000);
	kill(getppid(), SIGCONT);
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "flood"))
		flood();
	if (argc > 1 && !strcmp(argv[1], "restless"))
		switch_often(80000, 2000);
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
