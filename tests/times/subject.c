/* Programs whose times are known: subject MODE [NUMBER]. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/cases/tasks.h"

#define NAP_US 10000
#define STACK (1 << 16)
#define SEGMENTS 4

enum {
	SAVE_BY_FORK,
	SAVE_BY_CLONE,
	SAVE_HERE
};

static volatile int sink;
static ucontext_t home, tasks[2];
static char stacks[SEGMENTS][STACK];

KEEP int nap(void)
{
	usleep(NAP_US);
	return sink;
}

KEEP int reply(void)
{
	return nap();
}

KEEP int handle(void)
{
	sink++;
	return reply();
}

KEEP void tiny(void)
{
	sink++;
}

KEEP void loop(int count)
{
	while (count--)
		tiny();
	BARRIER();
}

/* The child naps in this call, and then makes another. The system call runs no fork handlers. */
KEEP void save(int how)
{
	if (how == SAVE_HERE) {
		nap();
	} else if (!(how == SAVE_BY_FORK ? fork() : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))) {
		usleep(10 * NAP_US);
		save(SAVE_HERE);
	}
	BARRIER();
}

/* Each level naps, and goes on on a new stack. */
KEEP void grow(int level)
{
	ucontext_t here, there;

	nap();
	if (level == SEGMENTS)
		return;
	TASK_INIT(&there, stacks[level], STACK, &here, grow, level + 1);
	SWITCH(&here, &there);
}

/* The first waits for the second, which hands back before it has ended. */
KEEP void task(int id)
{
	if (id)
		nap();
	SWITCH(&tasks[id], &tasks[!id]);
	tiny();
	if (!id)
		SWITCH(&tasks[0], &tasks[1]);
	BARRIER();
}

KEEP void spin(void)
{
	for (int i = 0; i < 3000000; i++)
		sink++;
}

static void *sleeper(void *count)
{
	for (int i = 0; i < *(int *)count; i++)
		nap();
	return NULL;
}

static void work_among_sleepers(int count)
{
	pthread_t threads[3];

	for (int i = 0; i < 3; i++)
		CHECK(!pthread_create(&threads[i], NULL, sleeper, &count));
	for (int i = 0; i < count; i++) {
		spin();
		nap();
	}
	for (int i = 0; i < 3; i++)
		CHECK(!pthread_join(threads[i], NULL));
}

KEEP void descend(int left)
{
	if (left)
		descend(left - 1);
	BARRIER();
}

static void *descend_far(void *depth)
{
	descend(*(int *)depth - 1);
	return NULL;
}

static void run_deep_thread(int depth)
{
	pthread_attr_t roomy;
	pthread_t thread;

	CHECK(!pthread_attr_init(&roomy) && !pthread_attr_setstacksize(&roomy, 128 << 20));
	CHECK(!pthread_create(&thread, &roomy, descend_far, &depth));
	CHECK(!pthread_join(thread, NULL));
}

static void run_tasks(void)
{
	TASK_INIT(&tasks[0], stacks[0], STACK, &home, task, 0);
	TASK_INIT(&tasks[1], stacks[1], STACK, &tasks[0], task, 1);
	SWITCH(&home, &tasks[0]);
}

/* As setproctitle() does. */
static void retitle(int argc, char **argv)
{
	memset(argv[0], 0, (size_t)(strchr(argv[argc - 1], 0) - argv[0]));
	memcpy(argv[0], "idle", 4);
}

#define IS(name) (!strcmp(argv[1], name))

int main(int argc, char **argv)
{
	int number = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;

	for (int i = 0; IS("handle") && i < number; i++)
		sink += handle();
	for (int i = 0; IS("mixed") && i < number; i++) {
		loop(1000);
		nap();
	}
	if (IS("loop"))
		loop(number);
	if (IS("fork")) {
		save(number);
		wait(NULL);
	}
	if (IS("sleepers"))
		work_among_sleepers(number);
	if (IS("grow"))
		grow(0);
	if (IS("tasks"))
		run_tasks();
	if (IS("deep"))
		run_deep_thread(number);
	if (IS("retitled")) {
		retitle(argc, argv);
		save(SAVE_BY_FORK);
		wait(NULL);
	}
	if (IS("wait")) {
		retitle(argc, argv);
		CHECK(write(STDOUT_FILENO, "\n", 1) == 1);
		while (getchar() != EOF)
			tiny();
	}
	return 0;
}
