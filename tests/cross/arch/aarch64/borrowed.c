/* One thread, attached to while it computes or waits, until SIGTERM. It must notice nothing. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

#define NAP_NS 400000000

static volatile sig_atomic_t stopping;

static void stop(int signal)
{
	(void)signal;
	stopping = 1;
}

KEEP void work(void)
{
	__asm__ volatile("");
}

/* The loop leaves no register dead: not the flags, x16, x17, a predicate or a vector's top. */
static void compute(void)
{
	long wrong;

	__asm__ volatile(".arch_extension sve\n"
	                 "	index	z0.d, #1, #3\n"
	                 "	ptrue	p1.d\n"
	                 "	mov	x16, #0x200000\n"
	                 "	mov	x17, #0\n"
	                 "1:	add	x17, x17, #1\n"
	                 "	subs	x16, x16, #1\n"
	                 "	b.ne	1b\n"
	                 "	index	z1.d, #1, #3\n"
	                 "	cmpeq	p2.d, p1/z, z0.d, z1.d\n"
	                 "	cntp	%0, p1, p2.d\n"
	                 "	decd	%0\n"
	                 "	eor	x17, x17, #0x200000\n"
	                 "	orr	%0, %0, x17\n"
	                 : "=r"(wrong)
	                 :
	                 : "x16", "x17", "v0", "v1", "cc");
	CHECK(!wrong);
}

static void nap(void)
{
	struct timespec start, end;
	int error;

	clock_gettime(CLOCK_MONOTONIC, &start);
	error = nanosleep(&(struct timespec){ .tv_nsec = NAP_NS }, NULL);
	clock_gettime(CLOCK_MONOTONIC, &end);
	CHECK(stopping ||
	      (!error &&
	       (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec >= NAP_NS));
}

static void wait_for_events(void)
{
	static int fd;
	struct epoll_event event;

	fd = fd ?: epoll_create1(0);
	CHECK(!epoll_wait(fd, &event, 1, NAP_NS / 1000000) || stopping);
}

/* Only the signal ends this one. */
static void block(void)
{
	int ends[2];
	char byte;

	CHECK(!pipe(ends));
	CHECK(read(ends[0], &byte, 1) < 0 && errno == EINTR && stopping);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = { { "compute", compute },
		     { "nap", nap },
		     { "epoll", wait_for_events },
		     { "read", block } };
	size_t way = 0;

	CHECK(argc == 2);
	while (strcmp(ways[way].name, argv[1]) != 0)
		CHECK(++way < sizeof(ways) / sizeof(ways[0]));
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	sigaction(SIGTERM, &(struct sigaction){ .sa_handler = stop }, NULL);
	CHECK(puts("ready") > 0 && !fflush(stdout));
	while (!stopping) {
		work();
		ways[way].run();
	}
	return 0;
}
