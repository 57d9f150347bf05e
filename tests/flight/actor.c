/*
 * Does what each line of its input says, and answers "ok" when it has.
 *
 *	steps N    N calls of step()        others N   of other()
 *	request MS a request that sleeps    long N     one that makes N steps and sleeps
 *	tail MS    a request by a tail call move MS    one that ends on another thread
 *	busy N     starts N busy threads    threads N  runs N threads, one by one
 *	churn N    runs N that do nothing   nested N   see recurse()
 *	hold       starts a thread in hold  release    lets those return
 *	fork       goes on in a child       code       whether step()'s has changed
 *	crash      aborts
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline, weak))
#define NO_TAIL_CALL() __asm__ volatile("")

static ucontext_t coroutine, resumer;
static long argument;
static sem_t held, released;
static pthread_t holders[4];
static int holder_count;

FUNCTION void step(void)
{
	NO_TAIL_CALL();
}

FUNCTION void other(void)
{
	NO_TAIL_CALL();
}

FUNCTION void steps(long count)
{
	while (count--)
		step();
	NO_TAIL_CALL();
}

FUNCTION void request(long count, long ms)
{
	steps(count);
	if (ms < 0)
		swapcontext(&coroutine, &resumer);
	if (ms)
		usleep((useconds_t)labs(ms) * 1000);
	NO_TAIL_CALL();
}

FUNCTION void forward(long ms)
{
	request(0, ms);
}

FUNCTION void *busy(void *unused)
{
	pthread_setname_np(pthread_self(), "busy");
	for (;;)
		steps(100);
	return unused;
}

FUNCTION void *brief(void *last)
{
	steps(3000);
	if (last)
		other();
	return NULL;
}

FUNCTION void *fleeting(void *unused)
{
	return unused;
}

FUNCTION void *hold(void *unused)
{
	sem_post(&held);
	while (sem_wait(&released))
		continue;
	return unused;
}

static void release(void)
{
	for (int i = 0; i < holder_count; i++)
		sem_post(&released);
	while (holder_count)
		pthread_join(holders[--holder_count], NULL);
}

FUNCTION void in_coroutine(void)
{
	request(0, -argument);
	NO_TAIL_CALL();
}

FUNCTION void *resume(void *unused)
{
	swapcontext(&resumer, &coroutine);
	return unused;
}

FUNCTION void recurse(int depth);

FUNCTION void between(int depth)
{
	recurse(depth);
	NO_TAIL_CALL();
}

/*
 * The outermost call lasts while the inner ones get it dropped, and then is not
 * other()'s caller.
 */
FUNCTION void recurse(int depth)
{
	if (depth == 0) {
		for (long i = 0; i < argument; i++)
			recurse(2);
		between(1);
	} else if (depth == 1) {
		other();
	}
	NO_TAIL_CALL();
}

static void run_thread(void *(*body)(void *), void *data)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, body, data))
		abort();
	if (body != busy)
		pthread_join(thread, NULL);
}

static void move(void)
{
	static char stack[1 << 16];

	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	coroutine.uc_link = &resumer;
	makecontext(&coroutine, in_coroutine, 0);
	run_thread(resume, NULL);
	resume(NULL);
}

static unsigned char first_code[16];

static void read_code(unsigned char *code)
{
	for (size_t i = 0; i < sizeof(first_code); i++)
		code[i] = ((const volatile unsigned char *)step)[i];
}

static const char *code_state(void)
{
	unsigned char now[sizeof(first_code)];

	read_code(now);
	return memcmp(now, first_code, sizeof(now)) ? "changed" : "same";
}

static const char *obey(const char *word)
{
	if (!strcmp(word, "steps"))
		steps(argument);
	else if (!strcmp(word, "request"))
		request(0, argument);
	else if (!strcmp(word, "long"))
		request(argument, 100);
	else if (!strcmp(word, "tail"))
		forward(argument);
	else if (!strcmp(word, "move"))
		move();
	else if (!strcmp(word, "nested"))
		recurse(0);
	else if (!strcmp(word, "hold") &&
	         !pthread_create(&holders[holder_count++], NULL, hold, NULL))
		sem_wait(&held);
	else if (!strcmp(word, "release"))
		release();
	else if (!strcmp(word, "crash"))
		abort();
	else if (!strcmp(word, "code"))
		return code_state();
	else if (!strcmp(word, "fork") && fork())
		exit(wait(NULL) < 0);
	for (long i = 0; !strcmp(word, "others") && i < argument; i++)
		other();
	for (long i = 0; !strcmp(word, "busy") && i < argument; i++)
		run_thread(busy, NULL);
	for (long i = 1; !strcmp(word, "threads") && i <= argument; i++)
		run_thread(brief, i == argument ? &argument : NULL);
	for (long i = 0; !strcmp(word, "churn") && i < argument; i++)
		run_thread(fleeting, NULL);
	return "ok";
}

int main(void)
{
	char line[64];

	read_code(first_code);
	sem_init(&held, 0, 0);
	sem_init(&released, 0, 0);
	setvbuf(stdin, NULL, _IONBF, 0);
	while (fgets(line, sizeof(line), stdin)) {
		char *end = line + strcspn(line, " \n");

		argument = strtol(end, NULL, 10);
		*end = 0;
		puts(obey(line));
		fflush(stdout);
	}
	return 0;
}
