/*
 * Signal handlers hold threads all along a recorded call, from one recording into the next. The
 * first line of input has them held and the second lets them go; each is answered.
 * usage: held STRIDE, which is how many instructions apart they are after the first few.
 */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <ucontext.h>

#include "check.h"

#define TRAP_FLAG 0x100
#define FIRST_FEW 48 /* up to the restartable sequence */
#define MAX_THREADS 4096
#define STACK_SIZE (128 << 10)
#define CALLER_SIZE 16

#define FOUR_TIMES(what) what what what what
#define TIMES_256(what) FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(what))))

/* Each has one event. Only one is stepped, since steps are slow. */
enum {
	LEG_ENTRY,
	LEG_TAIL_CALL,
	LEG_EXIT,
	LEGS
};

#define LEG(number)                                            \
	do {                                                   \
		leg = (number);                                \
		if (leg == stepped_leg)                        \
			__asm__ volatile("int3" ::: "memory"); \
	} while (0)

static sem_t arrived, released;
static volatile int stepped_leg;
static volatile long steps_left;
static volatile bool past_end;
static __thread volatile int leg;
static __thread volatile bool handler_calls;

KEEP void tick(void)
{
	BARRIER();
}

KEEP long old_second(long x)
{
	LEG(LEG_EXIT);
	return x * 3;
}

KEEP long old_first(long x)
{
	LEG(LEG_TAIL_CALL);
	return old_second(x + 1);
}

KEEP void new_in_main(void)
{
	BARRIER();
}

KEEP void new_in_handler(void)
{
	BARRIER();
}

/* One for each thread, so that its call is the first through an edge. */
extern char callers[];
__asm__(".pushsection .text; .p2align 4; callers: .rept 4096\n"
        "push %rax; call old_first; pop %rcx; ret; .p2align 4\n"
        ".endr; .popsection");

static void on_step(int number, siginfo_t *info, void *data)
{
	ucontext_t *context = data;
	greg_t *flags = &context->uc_mcontext.gregs[REG_EFL];

	(void)number, (void)info;
	*flags |= TRAP_FLAG;
	/* No other signal could have come where they are blocked. */
	if (leg == stepped_leg && (sigismember(&context->uc_sigmask, SIGUSR1) || steps_left--))
		return;
	*flags &= ~TRAP_FLAG;
	past_end = leg != stepped_leg;
	sem_post(&arrived);
	CHECK(!sem_wait(&released));
	if (handler_calls)
		new_in_handler();
}

static void *run(void *data)
{
	long number = (long)data;
	long (*call)(long) = (long (*)(long))(callers + number * CALLER_SIZE);

	handler_calls = number % 2;
	tick();
	LEG(LEG_ENTRY);
	CHECK_EQ(call(number), 3 * number + 3);
	leg = -1;
	return NULL;
}

static pthread_t threads[MAX_THREADS];
static long count;

static void hold_one(long steps)
{
	pthread_attr_t small;

	CHECK(count < MAX_THREADS);
	CHECK(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, STACK_SIZE));
	steps_left = steps;
	CHECK(!pthread_create(&threads[count], &small, run, (void *)count));
	CHECK(!sem_wait(&arrived));
	count++;
}

/* Two at each place: one's handler will make a call before it returns. */
static void hold_all(long stride)
{
	for (stepped_leg = 0; stepped_leg < LEGS; stepped_leg++) {
		past_end = false;
		for (long steps = 0; !past_end; steps += steps < FIRST_FEW ? 1 : stride) {
			hold_one(steps);
			hold_one(steps);
		}
	}
}

static void await_line(void)
{
	char byte;

	while (poll(&(struct pollfd){ .events = POLLIN }, 1, 1) < 1)
		tick();
	CHECK(read(0, &byte, 1) >= 0);
}

/* NOLINTNEXTLINE(readability-function-size): it is the number of calls that matters */
static inline __attribute__((always_inline)) void make_new_calls(void)
{
	TIMES_256(FOUR_TIMES(new_in_main();))
}

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_sigaction = on_step, .sa_flags = SA_SIGINFO };

	CHECK(!sem_init(&arrived, 0, 0) && !sem_init(&released, 0, 0));
	CHECK(!sigaction(SIGTRAP, &action, NULL));
	dprintf(1, "%d\n", getpid());

	await_line();
	hold_all(strtol(argv[argc - 1], NULL, 10));
	dprintf(1, "%ld\n", count);

	/* These calls get the ids that the threads have in hand. */
	await_line();
	make_new_calls();
	for (long i = 0; i < count; i++)
		sem_post(&released);
	for (long i = 0; i < count; i++)
		CHECK(!pthread_join(threads[i], NULL));
	dprintf(1, "%ld\n", count / 2);
	await_line();
	return 0;
}
