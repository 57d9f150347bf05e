/* Works in constructors before main, in thread_local and key destructors (four
   rounds of them), in an atexit handler and in a final destructor. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"

static int notes;
static pthread_key_t key;

extern "C" KEEP void note(const char *what)
{
	printf("%d %s\n", ++notes, what);
}

struct Global {
	Global()
	{
		note("global built");
	}
	~Global()
	{
		note("global gone");
	}
};
struct PerThread {
	int uses = 0;
	~PerThread()
	{
		note("thread_local gone");
	}
};
static Global global;
static thread_local PerThread mine;

__attribute__((constructor(101))) static void first()
{
	note("first");
}

__attribute__((destructor(101))) static void last()
{
	note("last");
	CHECK(notes == 21);
}

extern "C" KEEP void drop_key(void *rounds)
{
	note("key dropped");
	if ((long)rounds > 1)
		pthread_setspecific(key, (char *)rounds - 1);
}

extern "C" KEEP void at_end(void)
{
	note("atexit");
}

static void *worker(void *)
{
	mine.uses++;
	pthread_setspecific(key, (void *)4);
	return nullptr;
}

int main()
{
	CHECK(notes == 2);
	pthread_key_create(&key, drop_key);
	atexit(at_end);
	mine.uses++;
	for (int i = 0; i < 3; i++) {
		pthread_t t;
		CHECK(pthread_create(&t, nullptr, worker, nullptr) == 0);
		pthread_join(t, nullptr);
	}
}
