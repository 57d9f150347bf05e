/*
 * A service in which dlopen() on a borrowed thread would hang or break something. It answers each
 * line of input with a count that rises while it is well, and ends with its input.
 *
 * usage: hazards NAME, from the table below
 */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "check.h"

static pthread_mutex_t registry = PTHREAD_MUTEX_INITIALIZER;
static atomic_long progress[2];

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void __libc_free(void *memory);

/* An allocator that no name gives away, and that must not be entered twice. */
static __thread volatile bool allocating;

#ifdef OWN_ALLOCATOR
void *malloc(size_t size)
{
	CHECK(!allocating);
	return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	CHECK(!allocating);
	return __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
	CHECK(!allocating);
	return __libc_realloc(memory, size);
}

void free(void *memory)
{
	CHECK(!allocating);
	__libc_free(memory);
}
#endif

KEEP void stay_in_allocator(void)
{
	allocating = true;
	usleep(2000);
	allocating = false;
}

/* For the heap of another allocator that is linked in. */
KEEP void churn(void)
{
	static void *volatile blocks[1024];
	static unsigned seed = 1;

	for (size_t i = 0; i < 1024; i++)
		blocks[i] = malloc(1000 + (seed = seed * 1103515245 + 12345) / 65536 % 40000);
	for (size_t i = 0; i < 1024; i++)
		free(blocks[i]);
}

static void lock_registry(void)
{
	pthread_mutex_lock(&registry);
}

static void unlock_registry(void)
{
	pthread_mutex_unlock(&registry);
}

void register_plugin(void)
{
	lock_registry();
	unlock_registry();
}

KEEP void hold_registry(void)
{
	lock_registry();
	usleep(3000);
	unlock_registry();
	usleep(100);
}

KEEP void load_plugin(void)
{
	void *plugin = dlopen("./hazard.so", RTLD_NOW | RTLD_GLOBAL);

	CHECK(plugin && !dlclose(plugin));
}

static int count_module(struct dl_phdr_info *module, size_t size, void *slowly)
{
	(void)module, (void)size;
	if (slowly)
		usleep(100);
	return 0;
}

KEEP void list_modules(void)
{
	dl_iterate_phdr(count_module, "slowly");
}

/* The child must find the loader whole and unlocked. */
KEEP void fork_child(void)
{
	pid_t child = fork();
	int status;

	if (!child) {
		alarm(60);
		dl_iterate_phdr(count_module, NULL);
		_exit(!dlopen("libm.so.6", RTLD_NOW));
	}
	CHECK(waitpid(child, &status, 0) == child);
	CHECK_EQ(status, 0);
}

KEEP void keep_errors(void)
{
	CHECK(!dlopen("./absent.so", RTLD_NOW));
	errno = EDOM;
	usleep(2000);
	CHECK_EQ(errno, EDOM);
	CHECK(strstr(dlerror() ?: "", "absent.so") && !dlerror());
}

static void *do_nothing(void *unused)
{
	return unused;
}

/* More stacks than glibc keeps, so that it frees some under its lock. */
KEEP void start_threads(void)
{
	pthread_t threads[8];

	for (size_t i = 0; i < 8; i++)
		CHECK(!pthread_create(&threads[i], NULL, do_nothing, NULL));
	for (size_t i = 0; i < 8; i++)
		CHECK(!pthread_join(threads[i], NULL));
}

KEEP void compute(void)
{
	for (volatile int i = 0; i < 10000; i++)
		;
}

static void on_timer(int number)
{
	(void)number;
}

#ifndef FORK_HANDLERS
#define FORK_HANDLERS 0
#endif

static int handlers_run;

static void count_handler(void)
{
	handlers_run++;
}

static void add_fork_handlers(int count)
{
	while (count--)
		CHECK(!pthread_atfork(count_handler, NULL, NULL));
}

/* Their list must still be whole, and able to grow. */
static void check_fork_handlers(void)
{
	add_fork_handlers(2 * FORK_HANDLERS);
	fork_child();
	CHECK_EQ(handlers_run, 3 * FORK_HANDLERS);
}

static const struct hazard {
	const char *name;
	void (*first)(void), (*second)(void);
} hazards[] = {
	{ "allocator", stay_in_allocator, NULL },
	{ "churn", churn, NULL },
	{ "mutex", hold_registry, load_plugin },
	{ "fork", hold_registry, fork_child },
	{ "handler", hold_registry, fork_child },
	{ "dlopen", load_plugin, NULL },
	{ "dlopens", load_plugin, load_plugin },
	{ "phdr", list_modules, NULL },
	{ "phdrs", compute, list_modules },
	{ "timer", compute, NULL },
	{ "dlerror", keep_errors, NULL },
	{ "threads", stay_in_allocator, start_threads },
}, *hazard = hazards;

static void *run_second(void *unused)
{
	for (; progress[1] >= 0; progress[1]++)
		hazard->second();
	return unused;
}

static void answer(void)
{
	char line[2];

	if (poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 0) <= 0)
		return;
	if (read(STDIN_FILENO, line, 1) != 1) {
		if (FORK_HANDLERS)
			check_fork_handlers();
		_exit(0);
	}
	dprintf(STDOUT_FILENO, "%ld\n", progress[hazard->second != NULL]);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	while (strcmp(hazard->name, argv[argc - 1]) != 0)
		CHECK(++hazard < hazards + sizeof(hazards) / sizeof(*hazards));
	add_fork_handlers(FORK_HANDLERS);
	if (!strcmp(hazard->name, "handler"))
		pthread_atfork(lock_registry, unlock_registry, unlock_registry);
	if (!strcmp(hazard->name, "timer")) {
		signal(SIGALRM, on_timer);
		setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 50 }, { 0, 50 } }, NULL);
	}
	CHECK(!hazard->second || !pthread_create(&thread, NULL, run_second, NULL));
	dprintf(STDOUT_FILENO, "0\n");
	for (;; progress[0]++) {
		for (int i = 0; i < 10; i++)
			hazard->first();
		answer();
	}
}
