/* Uses its namespace's own libc: a key, a thread, and dlopen() of ./inner.so, which has inner(). */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

static pthread_key_t key;

static __attribute__((constructor)) void set_up(void)
{
	if (pthread_key_create(&key, NULL))
		abort();
}

static void *worker(void *result)
{
	return pthread_getspecific(key) ? NULL : result;
}

int plug(int number)
{
	void *library = dlopen("./inner.so", RTLD_NOW), *result = NULL;
	int (*inner)(int) = library ? (int (*)(int))dlsym(library, "inner") : NULL;
	pthread_t thread;

	if (!inner || pthread_getspecific(key) || pthread_create(&thread, NULL, worker, &key) ||
	    pthread_join(thread, &result) || result != &key)
		return -1;
	number = inner(number);
	dlclose(library);
	return number;
}
