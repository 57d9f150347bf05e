/* Ways to make and end processes and threads. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>

#include "scenes.h"

#define STACK_SIZE (64 << 10)

static _Alignas(16) char stack[STACK_SIZE];

SCENE(child)
{
	WORK(7);
}

HELPER void family(pid_t pid)
{
	if (!pid) {
		child();
		_exit(0);
	}
	WORK(3);
	await_child(pid);
}

SCENE(by_fork)
{
	family(fork());
}

SCENE(by_fork_without_handlers)
{
#if __GLIBC_PREREQ(2, 34)
	family(_Fork());
#else
	SKIP("_Fork needs glibc 2.34");
#endif
}

SCENE(by_system_call)
{
	family((pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
}

SCENE(by_vfork)
{
	pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

	if (!pid) {
		execl(self, self, "child", NULL);
		_exit(1);
	}
	family(pid);
}

KEEP int cloned(void *unused)
{
	child();
	return unused != NULL;
}

HELPER void clone_with(int flags)
{
	pid_t pid = clone(cloned, stack + STACK_SIZE, flags | SIGCHLD, NULL);

	if (pid < 0 && flags & CLONE_NEWPID)
		SKIP("no new namespaces are allowed");
	family(pid);
}

SCENE(by_clone)
{
	clone_with(0);
}

SCENE(by_clone_that_borrows)
{
	clone_with(CLONE_VM | CLONE_VFORK);
}

SCENE(into_namespaces)
{
	clone_with(CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWIPC);
}

SCENE(by_spawn)
{
	pid_t pid;

	CHECK_EQ(posix_spawn(&pid, self, NULL, NULL, (char *[]){ self, "child", NULL }, environ),
	         0);
	family(pid);
}

KEEP int rival(void *count)
{
	return work(count) != count;
}

SCENE(by_clone_that_shares)
{
	pid_t pid = clone(rival, stack + STACK_SIZE, CLONE_VM | SIGCHLD, (void *)100000);

	WORK(100000);
	await_child(pid);
}

KEEP void *replace_process(void *unused)
{
	execl(self, self, "child", NULL);
	return unused;
}

SCENE(by_exec_from_thread)
{
	pthread_t thread;

	WORK(3);
	CHECK_EQ(pthread_create(&thread, NULL, replace_process, NULL), 0);
	pthread_join(thread, NULL);
	CHECK(!"reached");
}

SCENE(by_daemon)
{
	WORK(3);
	CHECK_EQ(daemon(0, 0), 0);
	usleep(50000); /* so that it most likely outlives the command */
	child();
	BARRIER();
}

KEEP void *outlive(void *first)
{
	CHECK_EQ(pthread_join((pthread_t)first, NULL), 0);
	child();
	return NULL;
}

SCENE(by_leaving_first)
{
	pthread_t thread;

	WORK(3);
	CHECK_EQ(pthread_create(&thread, NULL, outlive, (void *)pthread_self()), 0);
	pthread_exit(NULL);
}

SCENE(short_threads)
{
	for (int i = 0; i < 3000; i++)
		work_in_thread(2);
}

/* See slow_look.c. */
SCENE(burst_during_a_look)
{
	while (access("looking", F_OK))
		usleep(1000);
	for (int i = 0; i < 300; i++)
		work_in_thread(2);
}

SCENE(short_processes)
{
	for (int i = 0; i < 300; i++)
		family(fork());
}

#define CROWD 100

KEEP void *linger(void *barrier)
{
	WORK(5);
	pthread_barrier_wait(barrier);
	return NULL;
}

SCENE(crowd)
{
	pthread_t threads[CROWD];
	pthread_barrier_t barrier;

	pthread_barrier_init(&barrier, NULL, CROWD);
	for (int i = 0; i < CROWD; i++)
		CHECK_EQ(pthread_create(&threads[i], NULL, linger, &barrier), 0);
	for (int i = 0; i < CROWD; i++)
		CHECK_EQ(pthread_join(threads[i], NULL), 0);
}
