/*
 * Does what each line of its input says, and answers "ok" when it has.
 *
 *	sleep MS    a request that sleeps       compute MS  one that uses so much of the CPU
 *	waiters N   starts N threads that rest  bursts N    N that first fill their rings
 *	spinners N  N that spin                 grinders N  N that go on filling their rings
 *	ground N    waits for N rounds of that  code        whether step()'s has changed
 *	steppers N  N that fold, and then rest
 *	sleepers N  N that make a slow request, and then rest
 */
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline, weak))
#define NO_TAIL_CALL() __asm__ volatile("")

static sem_t ready;
static _Atomic long rounds;
static unsigned char first_code[16];

FUNCTION void step(jmp_buf *back)
{
	if (back)
		longjmp(*back, 1);
}

/* Calls that are left by a jump cannot be folded in the program. */
FUNCTION void leap(void)
{
	jmp_buf back;

	if (!setjmp(back))
		step(&back);
}

FUNCTION void leaps(long count)
{
	while (count--)
		leap();
	NO_TAIL_CALL();
}

FUNCTION void rest(void)
{
	sem_post(&ready);
	for (;;)
		pause();
}

FUNCTION void *waiter(void *unused)
{
	rest();
	return unused;
}

FUNCTION void *stepper(void *unused)
{
	for (int i = 0; i < 5000; i++)
		step(NULL);
	rest();
	return unused;
}

FUNCTION void *burst(void *unused)
{
	leaps(200000);
	rest();
	return unused;
}

FUNCTION void grind(void)
{
	sem_post(&ready);
	for (;; rounds++) {
		leaps(20);
		usleep(1000);
	}
}

FUNCTION void *grinder(void *unused)
{
	grind();
	return unused;
}

FUNCTION void *spinner(void *unused)
{
	sem_post(&ready);
	for (;;)
		NO_TAIL_CALL();
	return unused;
}

FUNCTION void request(long asleep_ms, long busy_ms)
{
	struct timespec start, now;

	if (asleep_ms)
		usleep((useconds_t)asleep_ms * 1000);
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	do {
		step(NULL);
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	} while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 <
	         busy_ms);
}

FUNCTION void *sleeper(void *unused)
{
	request(300, 0);
	rest();
	return unused;
}

static void start_threads(void *(*body)(void *), long count)
{
	for (pthread_t thread; count--;) {
		if (pthread_create(&thread, NULL, body, NULL))
			abort();
		while (sem_wait(&ready))
			continue;
	}
}

static void wait_for_rounds(long count)
{
	for (long last = rounds + count; rounds < last;)
		usleep(1000);
}

FUNCTION const char *obey(const char *word, long number)
{
	if (!strcmp(word, "sleep"))
		request(number, 0);
	else if (!strcmp(word, "compute"))
		request(0, number);
	else if (!strcmp(word, "waiters"))
		start_threads(waiter, number);
	else if (!strcmp(word, "steppers"))
		start_threads(stepper, number);
	else if (!strcmp(word, "sleepers"))
		start_threads(sleeper, number);
	else if (!strcmp(word, "bursts"))
		start_threads(burst, number);
	else if (!strcmp(word, "grinders"))
		start_threads(grinder, number);
	else if (!strcmp(word, "spinners"))
		start_threads(spinner, number);
	else if (!strcmp(word, "ground"))
		wait_for_rounds(number);
	else if (!strcmp(word, "code"))
		return memcmp(first_code, (void *)step, sizeof(first_code)) ? "changed" : "same";
	return "ok";
}

int main(void)
{
	char line[64];

	memcpy(first_code, (void *)step, sizeof(first_code));
	sem_init(&ready, 0, 0);
	while (fgets(line, sizeof(line), stdin)) {
		char *end = line + strcspn(line, " \n");
		long number = strtol(end, NULL, 10);

		*end = 0;
		puts(obey(line, number));
		fflush(stdout);
	}
	return 0;
}
