/*
 * A process whose threads stand where it is awkward to stop or to borrow them. It says "0" when
 * they are there, and ends with its standard input.
 *
 * usage: corners entry | brink | setuid | names | waiter
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "check.h"

#define STACK_SIZE (256 << 10)
#define STACK_TO_SPARE 320

static atomic_bool arrived;

/*
 * Built in order and without alignment, the site has a NOP before it, as after a
 * byte of padding.
 */
__asm__(".text\n\tnop");

KEEP long tiny(long n)
{
	return n + 1;
}

KEEP void *enter_often(void *unused)
{
	arrived = true;
	for (long n = 0; n >= 0; n++)
		CHECK(tiny(n) == n + 1);
	return unused;
}

KEEP void *stand_at_the_brink(void *bottom)
{
	size_t size = (size_t)((char *)__builtin_frame_address(0) - (char *)bottom);
	volatile char used[size - STACK_TO_SPARE];

	for (used[0] = 1; used[0];) {
		arrived = true;
		pause();
	}
	return NULL;
}

static void start(void *(*work)(void *))
{
	size_t guard = (size_t)getpagesize();
	char *stack = mmap(NULL, guard + STACK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_attr_t attributes;
	pthread_t thread;

	CHECK(!mprotect(stack + guard, STACK_SIZE, PROT_READ | PROT_WRITE));
	CHECK(!pthread_attr_init(&attributes) &&
	      !pthread_attr_setstack(&attributes, stack + guard, STACK_SIZE) &&
	      !pthread_create(&thread, &attributes, work, stack + guard));
	while (!arrived)
		usleep(1000);
}

KEEP void *change_user(void *unused)
{
	for (arrived = true;; usleep(20))
		CHECK(!setuid(getuid()));
	return unused;
}

KEEP void *enter_now_and_then(void *unused)
{
	for (arrived = true; tiny(0); usleep(1000))
		;
	return unused;
}

/* A stop makes this call fail. */
KEEP void await_end(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	int poller = epoll_create1(0);

	CHECK(!epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event));
	CHECK_EQ(epoll_wait(poller, &event, 1, -1), 1);
}

/* Its name is like those of the allocator's functions. */
KEEP void wait_for_exit_and_free(void)
{
	while (getchar() != EOF)
		;
	_exit(0);
}

int main(int argc, char **argv)
{
	const char *corner = argc > 1 ? argv[1] : "";

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (!strcmp(corner, "entry"))
		start(enter_often);
	if (!strcmp(corner, "brink"))
		start(stand_at_the_brink);
	if (!strcmp(corner, "setuid"))
		start(change_user);
	if (!strcmp(corner, "waiter"))
		start(enter_now_and_then);
	CHECK(puts("0") >= 0 && !fflush(stdout));
	/* A running thread is borrowed only if no waiting one will do. */
	if (!strcmp(corner, "brink"))
		enter_often(NULL);
	if (!strcmp(corner, "waiter"))
		await_end();
	wait_for_exit_and_free();
}
