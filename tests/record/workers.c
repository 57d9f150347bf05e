/*
 * For each line of its input, four threads make calls in many ways, the same in every run. It then
 * prints a line. In the last turns they also do what no worker can follow alone: call a function
 * for the first time, fork, and pass a coroutine round.
 */
#include <latent/tracepoint.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cases/tasks.h"

#define THREADS 4
#define TURNS 3
#define STEPS 1800 /* enough for three workers */

LATENT_DEFINE_TRACEPOINT(shop, sold, (long, step));

static pthread_barrier_t barrier;
static pthread_mutex_t baton = PTHREAD_MUTEX_INITIALIZER;
static ucontext_t task, *task_home;

KEEP long leaf(long x)
{
	return x + 1;
}

KEEP long relay(long x)
{
	return leaf(x + 1);
}

KEEP long late_leaf(long x)
{
	return x + 2;
}

KEEP long late_relay(long x)
{
	return late_leaf(x + 1);
}

KEEP long descend(long depth, jmp_buf *landing)
{
	if (!depth && landing)
		longjmp(*landing, 1);
	depth = depth ? descend(depth - 1, landing) : 0;
	BARRIER();
	return relay(depth);
}

KEEP void jump(long depth)
{
	jmp_buf landing;

	if (!setjmp(landing))
		descend(depth, &landing);
}

KEEP void on_signal(int number)
{
	if (!leaf(number))
		abort();
}

KEEP int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

KEEP void take_a_nap(void)
{
	CHECK(!usleep(2000));
}

KEEP void step(long number)
{
	descend(number % 11, NULL);
	if (number % 7 == 0)
		jump(number % 5);
	if (number % 64 == 0)
		raise(SIGUSR1);
	if (number % 16 == 0)
		qsort((int[]){ 3, 1, 2 }, 3, sizeof(int), compare);
	if (number % 10 == 0)
		latent_trace(shop, sold, number);
	if (number == STEPS / 2)
		take_a_nap();
	BARRIER();
}

KEEP void task_yield(void)
{
	SWITCH(&task, task_home);
}

KEEP void task_body(int unused)
{
	for (int i = 0; i < THREADS; i++)
		task_yield();
	BARRIER();
}

KEEP void resume_task(void)
{
	static ucontext_t home;

	pthread_mutex_lock(&baton);
	task_home = &home;
	SWITCH(&home, &task);
	pthread_mutex_unlock(&baton);
}

KEEP void fork_child(void)
{
	pid_t child = fork();

	if (!child)
		_exit((int)leaf(-1));
	CHECK(waitpid(child, NULL, 0) == child);
}

KEEP void turn(int number)
{
	for (long i = 0; i < STEPS; i++) {
		step(i);
		if (number == 1 && i == STEPS * 3 / 4)
			late_relay(i);
		if (number == 2 && i == STEPS * 2 / 3)
			fork_child();
		if (number == 2 && i == STEPS * 3 / 4)
			resume_task();
	}
}

KEEP void *work(void *unused)
{
	for (int i = 0; i < TURNS; i++) {
		pthread_barrier_wait(&barrier);
		turn(i);
		pthread_barrier_wait(&barrier);
	}
	return unused;
}

int main(void)
{
	static char stack[1 << 16];
	pthread_t threads[THREADS];
	char line[8];

	signal(SIGUSR1, on_signal);
	TASK_INIT(&task, stack, sizeof(stack), NULL, task_body, 0);
	pthread_barrier_init(&barrier, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_create(&threads[i], NULL, work, NULL));
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (int i = 0; puts("ready"), fgets(line, sizeof(line), stdin) && i < TURNS; i++) {
		pthread_barrier_wait(&barrier);
		pthread_barrier_wait(&barrier);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
