/* Calls into libraries in every way there is; test_libcalls.py counts them. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

int served(int number);
int served_version(void);
void *served_caller(void);
void *served_address(void);
int absent(void) __attribute__((weak));

static int (*volatile in_data)(const char *) = atoi;

static void *locker(void *mutex)
{
	for (int i = 0; i < 1000; i++) {
		pthread_mutex_lock(mutex);
		pthread_mutex_unlock(mutex);
	}
	return NULL;
}

KEEP void threads(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	pthread_t thread;

	CHECK_EQ(pthread_create(&thread, NULL, locker, &mutex), 0);
	locker(&mutex);
	CHECK_EQ(pthread_join(thread, NULL), 0);
}

KEEP void addresses(void)
{
	int (*volatile in_code)(const char *) = atoi;
	void *frames[1];
	Dl_info own, seen;

	CHECK(in_code == in_data && (void *)in_code == served_address());
	CHECK((void *)in_code == dlsym(RTLD_DEFAULT, "atoi") && !absent);
	CHECK(dladdr((void *)addresses, &own));
	CHECK(dladdr(served_caller(), &seen) && seen.dli_fbase == own.dli_fbase);
	CHECK(backtrace(frames, 1) == 1 && dladdr(frames[0], &seen) &&
	      seen.dli_fbase == own.dli_fbase);
}

KEEP void twice(void)
{
	static jmp_buf back;
	int status;
	pid_t child;

	if (!setjmp(back))
		longjmp(back, 1);
	child = vfork(); /* NOLINT */
	if (!child)
		_exit(3);
	CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 3);
}

KEEP void plugins(void)
{
	for (int i = 0; i < 2; i++) {
		void *plugin = dlopen("./plugin.so", RTLD_LAZY);
		int (*run)(void);

		CHECK(plugin);
		run = (int (*)(void))dlsym(plugin, "run");
		CHECK_EQ(run(), 5);
		CHECK_EQ(dlclose(plugin), 0);
	}
}

int main(void)
{
	char text[32];

	CHECK(!fopen("/no/such/file", "r") && errno == ENOENT);
	for (int i = 0; i < 3; i++)
		CHECK_EQ(served(i), i + 1);
	CHECK_EQ(served_version(), 1);
	CHECK_EQ(atoi("42"), 42); /* NOLINT */
	CHECK(strlen("four") == 4 && pow(2, 0.5) > 1.41);
	CHECK_EQ(snprintf(text, sizeof(text), "%d %d %d %d %.1f", 1, 2, 3, 4, 2.5), 11);
	addresses();
	twice();
	threads();
	plugins();
	return 0;
}
