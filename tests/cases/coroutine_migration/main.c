/* One swapcontext task is resumed by a different thread each time, so its
   functions return on another thread than the one that called them. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#include "check.h"

enum {
	HOPS = 100,
	STACK = 128 * 1024
};
static ucontext_t task, *carrier;
static long total;

KEEP int park(int token)
{
	CHECK(swapcontext(&task, carrier) == 0);
	return token * 2;
}

KEEP int stage(int token)
{
	return park(token) + 1;
}

KEEP void task_body(void)
{
	for (int i = 0; i < HOPS; i++) {
		int got = stage(i);
		CHECK(got == 2 * i + 1);
		total += got;
	}
	setcontext(carrier);
}

KEEP void *carry(void *arg)
{
	ucontext_t here;
	carrier = &here;
	CHECK(swapcontext(&here, &task) == 0);
	carrier = NULL;
	return arg;
}

int main(void)
{
	getcontext(&task);
	task.uc_stack.ss_sp = malloc(STACK);
	task.uc_stack.ss_size = STACK;
	makecontext(&task, task_body, 0);
	for (long i = 0; i <= HOPS; i++) {
		pthread_t t;
		void *got = (void *)i;
		if (i % 3 == 0) {
			got = carry(got);
		} else {
			CHECK(pthread_create(&t, NULL, carry, got) == 0);
			pthread_join(t, &got);
		}
		CHECK(got == (void *)i);
	}
	CHECK(total == HOPS * HOPS);
	printf("%ld\n", total);
	return 0;
}
