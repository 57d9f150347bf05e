/*
 * A service to attach to. Its threads check all the while that nothing shows: a wrong result, a
 *signal, an interrupted or short system call, or a changed errno or vector register ends it with
 *status 1.
 *
 * usage: service KINDS, a letter for each thread:
 *	b  busy, with floating point in flight       e  waits in epoll_wait()
 *	s  waits in sigtimedwait()                   n  sleeps
 *	w  is blocked half-way through a write       m  allocates
 *	d  loads and unloads ./plugin.so             t  starts short threads
 *	f  forks short processes                     g  runs little but sites, under its own signals
 *
 * The first thread answers each line on standard input with the number of requests served so far.
 * On "spin" it turns busy itself, on "poll" it makes system calls that never wait, on "leave" it
 * ends alone, and on "exec" it becomes cat.
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "check.h"

static _Atomic long served;
static int poller;

KEEP double weigh(double x, long n)
{
	return x + (double)n;
}

KEEP long handle(long n)
{
	double sum = 0;

	errno = EDOM;
	for (long i = 0; i < 2000; i++)
		sum += (double)i * 0.5;
	CHECK(weigh(sum, n) == 999500.0 + (double)n && errno == EDOM);
	return n + 1;
}

KEEP void *busy(void *unused)
{
	for (long n = 0; n >= 0; served++)
		n = handle(n);
	return unused;
}

KEEP void *wait_in_epoll(void *unused)
{
	struct epoll_event event;

	for (;;)
		CHECK_EQ(epoll_wait(poller, &event, 1, 100000), 0);
	return unused;
}

KEEP void *wait_for_signal(void *unused)
{
	sigset_t none;

	sigemptyset(&none);
	for (;;)
		CHECK(sigtimedwait(&none, NULL, &(struct timespec){ 100, 0 }) < 0 &&
		      errno == EAGAIN);
	return unused;
}

KEEP void *nap(void *unused)
{
	for (;;)
		CHECK_EQ(nanosleep(&(struct timespec){ 0, 3000000 }, NULL), 0);
	return unused;
}

KEEP void *write_much(void *unused)
{
	static char much[1 << 20];
	int ends[2];

	CHECK(!pipe(ends));
	CHECK_EQ(write(ends[1], much, sizeof(much)), sizeof(much));
	return unused;
}

KEEP void *allocate(void *unused)
{
	for (size_t n = 0;; n++) {
		char *volatile memory = malloc(n % 5000 + 1);

		memory[0] = (char)handle(0);
		free(memory);
	}
	return unused;
}

KEEP void *reload(void *unused)
{
	for (;;) {
		void *plugin = dlopen("./plugin.so", RTLD_NOW);

		CHECK(plugin && !dlclose(plugin));
		usleep(200);
	}
	return unused;
}

KEEP void *serve_once(void *unused)
{
	handle(0);
	return unused;
}

KEEP void *spawn(void *unused)
{
	for (;;) {
		pthread_t thread;

		CHECK(!pthread_create(&thread, NULL, serve_once, NULL) &&
		      !pthread_join(thread, NULL));
		usleep(200);
	}
	return unused;
}

KEEP void in_child(void)
{
	handle(0);
	_exit(0);
}

KEEP void *breed(void *unused)
{
	for (;;) {
		pid_t child = fork();
		int status;

		if (!child)
			in_child();
		CHECK(waitpid(child, &status, 0) == child && !status);
		usleep(1000);
	}
	return unused;
}

KEEP void tiny(void)
{
	BARRIER();
}

static timer_t timer;
static const struct itimerspec soon = { .it_value.tv_nsec = 300000 };

/* It lingers, so that a stop often finds it with the interrupted thread inside a site. */
static void on_timer(int number)
{
	int saved = errno;

	for (volatile int i = number; i < 300000; i++)
		;
	timer_settime(timer, 0, &soon, NULL);
	errno = saved;
}

KEEP void *get_signals(void *unused)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMAX };

	event._sigev_un._tid = gettid();
	sigaction(SIGRTMAX, &(struct sigaction){ .sa_handler = on_timer }, NULL);
	CHECK(!timer_create(CLOCK_MONOTONIC, &event, &timer) &&
	      !timer_settime(timer, 0, &soon, NULL));
	for (;;)
		tiny();
	return unused;
}

static void no_signal(int number)
{
	CHECK_EQ(number, 0);
}

KEEP void converse(void)
{
	char line[64];

	do {
		CHECK(printf("%ld\n", served) > 0 && !fflush(stdout));
		if (!fgets(line, sizeof(line), stdin))
			return;
		if (!strcmp(line, "spin\n"))
			busy(NULL);
		while (!strcmp(line, "poll\n") && access("absent", F_OK))
			tiny();
		if (!strcmp(line, "leave\n"))
			pthread_exit(NULL);
	} while (strcmp(line, "exec\n") != 0);
	execlp("cat", "cat", NULL);
}

int main(int argc, char **argv)
{
	static const char letters[] = "besnwmdtfg";
	static void *(*const work[])(void *) = { busy,       wait_in_epoll, wait_for_signal, nap,
		                                 write_much, allocate,      reload,          spawn,
		                                 breed,      get_signals };

	poller = epoll_create1(0);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	for (int number = 1; number < SIGRTMAX; number++)
		signal(number, number == SIGCHLD ? SIG_DFL : no_signal);
	for (const char *kind = argc > 1 ? argv[1] : ""; *kind; kind++) {
		pthread_t thread;

		CHECK(!pthread_create(&thread, NULL, work[strchr(letters, *kind) - letters], NULL));
	}
	converse();
	CHECK(!ferror(stdin));
	_exit(0);
}
