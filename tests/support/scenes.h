/* A test program of many scenes, of which its first argument names one. */
#ifndef TESTS_SCENES_H
#define TESTS_SCENES_H

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "check.h"

/* Helpers have no site, so that a trace holds only what the test counts. */
#define HELPER static inline __attribute__((always_inline))

struct scene {
	const char *name;
	void (*play)(void);
};

static char *self, **operands;

#define SCENE(name)                                                                     \
	void name(void);                                                                \
	static const struct scene scene_##name                                          \
		__attribute__((section("scenes"), used, aligned(8))) = { #name, name }; \
	KEEP void name(void)

KEEP void leaf(void)
{
	BARRIER();
}

/* Calls leaf() @count times. */
KEEP void *work(void *count)
{
	for (long i = 0; i < (long)count; i++)
		leaf();
	BARRIER();
	return count;
}

#define WORK(count) CHECK(work((void *)(long)(count)) == (void *)(long)(count))

HELPER void await_child(pid_t child)
{
	int status;

	CHECK(child > 0);
	CHECK_EQ(waitpid(child, &status, __WALL), child);
	CHECK_EQ(status, 0);
}

HELPER void work_in_thread(long count)
{
	pthread_t thread;

	CHECK_EQ(pthread_create(&thread, NULL, work, (void *)count), 0);
	CHECK_EQ(pthread_join(thread, NULL), 0);
}

int main(int argc, char **argv)
{
	extern const struct scene __start_scenes[], __stop_scenes[];

	CHECK(argc > 1);
	self = argv[0];
	operands = argv + 2;
	for (const struct scene *scene = __start_scenes; scene < __stop_scenes; scene++) {
		if (!strcmp(scene->name, argv[1])) {
			scene->play();
			return 0;
		}
	}
	CHECK(!"a known scene");
}

#endif
