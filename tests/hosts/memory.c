/* Uses its limits on memory as the lines of its input tell it to, and answers each. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

#include "check.h"

#define TEN(x) x x x x x x x x x x

static volatile long frames;

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *data)
{
	(void)context, (void)data;
	frames++;
	return _URC_NO_REASON;
}

KEEP void leaf(int walk)
{
	if (walk)
		_Unwind_Backtrace(count_frame, NULL);
	__asm__ volatile("");
}

#define CALLEE(n)                                \
	KEEP void callee##n(void)                \
	{                                        \
		__asm__ volatile("" : : "r"(n)); \
	}
#define POINTER(n) callee##n,
#define TEN_OF(each, tens)                                                                  \
	each(tens##0) each(tens##1) each(tens##2) each(tens##3) each(tens##4) each(tens##5) \
		each(tens##6) each(tens##7) each(tens##8) each(tens##9)

TEN_OF(CALLEE, 1)
TEN_OF(CALLEE, 2)
static void (*volatile callees[])(void) = { TEN_OF(POINTER, 1) TEN_OF(POINTER, 2) };

/* 20,000 edges: more than the small space has. The last must still be known to unwinders. */
/* NOLINTNEXTLINE(readability-function-size) */
KEEP long many_edges(void)
{
	for (size_t i = 0; i < sizeof(callees) / sizeof(*callees); i++) {
		TEN(TEN(TEN(callees[i]();)))
	}
	frames = 0;
	leaf(1);
	return frames;
}

/* Deeper while calls are timed. */
KEEP long stack_depth(void)
{
	frames = 0;
	leaf(1);
	return frames;
}

KEEP long can_map(size_t megabytes)
{
	void *memory = mmap(NULL, megabytes << 20, PROT_READ | PROT_WRITE,
	                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return memory != MAP_FAILED && !munmap(memory, megabytes << 20);
}

KEEP long lock_all(void)
{
	if (!geteuid() && (setgid(65534) || setuid(65534)))
		return -1;
	return !mlockall(MCL_CURRENT | MCL_FUTURE);
}

/* As a garbage collector reads the executable's data. */
KEEP long scan(void)
{
	extern char edata[], end[];

	for (volatile char *at = edata; at < end; at += 1024)
		(void)*at;
	return 1;
}

#ifdef OWN_RECORDING
#include <latent/record.h>

/* Returns 1 more than the difference in depth between an early call and a late one. */
static long record_many_edges(void)
{
	long depth;

	CHECK_EQ(latent_record_start(NULL), 0);
	depth = many_edges() - stack_depth();
	CHECK_EQ(latent_record_snapshot("own.latent"), 0);
	return depth + 1;
}
#endif

static long obey(const char *line)
{
	if (!strncmp(line, "map ", 4))
		return can_map(strtoul(line + 4, NULL, 10));
	if (!strcmp(line, "lock\n"))
		return lock_all();
	if (!strcmp(line, "depth\n"))
		return stack_depth();
	if (!strcmp(line, "scan\n"))
		return scan();
#ifdef OWN_RECORDING
	if (!strcmp(line, "record\n"))
		return record_many_edges();
#endif
	return 1;
}

int main(void)
{
	char line[64];

	while (fgets(line, sizeof(line), stdin)) {
		printf("%ld\n", obey(line));
		fflush(stdout);
	}
	return 0;
}
