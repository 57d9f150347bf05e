/* Workers block every signal while main takes SIGTRAP in its own handler and
   collects process-directed signals with sigwait. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

static volatile sig_atomic_t traps;

KEEP long unit(long x)
{
	return x + 3;
}

KEEP void on_trap(int sig)
{
	CHECK(sig == SIGTRAP);
	traps = (int)unit(traps) - 2;
}

KEEP void *worker(void *arg)
{
	sigset_t pending;
	long x = 0;
	for (int i = 0; i < 50000; i++)
		x = unit(x);
	sigpending(&pending);
	CHECK(x == 150000 && !sigismember(&pending, SIGTRAP));
	return arg;
}

int main(void)
{
	struct sigaction sa = { .sa_handler = on_trap }, old;
	sigset_t set;
	pthread_t t[3];

	sigaction(SIGTRAP, &sa, &old);
	CHECK(old.sa_handler == SIG_DFL);
	sigfillset(&set);
	pthread_sigmask(SIG_SETMASK, &set, NULL);
	for (int i = 0; i < 3; i++)
		CHECK(pthread_create(&t[i], NULL, worker, NULL) == 0);
	sigdelset(&set, SIGTRAP);
	pthread_sigmask(SIG_SETMASK, &set, NULL);
	for (int i = 0; i < 200; i++) {
		int sent = i % 4 == 0   ? SIGUSR1
		           : i % 4 == 1 ? SIGUSR2
		           : i % 4 == 2 ? SIGTERM
		                        : SIGRTMIN,
		    got;
#ifdef __x86_64__
		__asm__ volatile("int3" ::: "memory");
#else
		raise(SIGTRAP);
#endif
		kill(getpid(), sent);
		CHECK(sigwait(&set, &got) == 0 && got == sent);
	}
	for (int i = 0; i < 3; i++)
		pthread_join(t[i], NULL);
	CHECK(traps == 200);
	printf("%d traps\n", (int)traps);
	return 0;
}
