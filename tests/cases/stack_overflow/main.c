/* A thread recovers from running out of stack, which may happen inside the recorder. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

#include "check.h"

static sigjmp_buf escape;
static char spare[65536];

KEEP void on_fault(int number)
{
	siglongjmp(escape, number);
}

KEEP long sink(long depth)
{
	return depth < 0 ? 0 : sink(depth + 1) % 7;
}

KEEP int probe(int offset)
{
	volatile char pad[offset + 1];

	pad[0] = 0;
	if (sigsetjmp(escape, 1))
		return 1;
	return (int)sink(pad[0]) * 2;
}

KEEP void *worker(void *unused)
{
	CHECK(sigaltstack(&(stack_t){ .ss_sp = spare, .ss_size = sizeof(spare) }, NULL) == 0);
	for (int i = 0; i < 20; i++)
		CHECK_EQ(probe(16 * i), 1);
	return unused;
}

int main(void)
{
	struct sigaction action = { .sa_handler = on_fault, .sa_flags = SA_ONSTACK };
	pthread_attr_t attributes;
	pthread_t thread;

	CHECK(sigaction(SIGSEGV, &action, NULL) == 0);
	pthread_attr_init(&attributes);
	CHECK(pthread_attr_setstacksize(&attributes, 128 << 10) == 0);
	CHECK(pthread_create(&thread, &attributes, worker, NULL) == 0);
	return pthread_join(thread, NULL);
}
