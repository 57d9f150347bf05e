/* A worker handles signals on an alternate stack that lies first above and
   then below its own stack, with several calls in progress on both. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

enum {
	PART = 256 * 1024
};
static char *area, *alt;
static volatile sig_atomic_t handled;

KEEP int tally(int left)
{
	char here;
	CHECK(&here >= alt && &here < alt + PART);
	int got = left ? tally(left - 1) : 0;
	BARRIER();
	return got + 1;
}

KEEP void on_signal(int sig)
{
	CHECK(sig == SIGUSR1 && tally(3) == 4);
	handled++;
}

KEEP int climb(int left)
{
	int got = left ? climb(left - 1) : raise(SIGUSR1);
	CHECK(got == left);
	return got + 1;
}

KEEP void *worker(void *arg)
{
	for (int i = 0; i < 400; i++) {
		alt = i < 200 ? area + 2 * PART : area;
		stack_t ss = { .ss_sp = alt, .ss_size = PART };
		CHECK(sigaltstack(&ss, NULL) == 0);
		CHECK(climb(5) == 6);
	}
	return arg;
}

int main(void)
{
	struct sigaction sa = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK };
	pthread_attr_t attr;
	pthread_t t;

	area = mmap(NULL, 3 * PART, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(area != MAP_FAILED);
	sigaction(SIGUSR1, &sa, NULL);
	pthread_attr_init(&attr);
	pthread_attr_setstack(&attr, area + PART, PART);
	CHECK(pthread_create(&t, &attr, worker, NULL) == 0);
	pthread_join(t, NULL);
	CHECK(handled == 400);
	printf("%d handled\n", (int)handled);
	return 0;
}
