/*
 * Its fork handler waits for a thread that loads late.so. It answers "fork" with the child's id,
 * and any other line by calling the library. A child ends with its parent.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *library;

static void *reload(void *unused)
{
	if (library)
		dlclose(library);
	library = dlopen("./late.so", RTLD_NOW);
	return unused;
}

static void prepare(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, reload, NULL) || pthread_join(thread, NULL) || !library)
		abort();
}

static __attribute__((noinline)) int call(void)
{
	if (library)
		((void (*)(void))dlsym(library, "in_plugin"))();
	return 0;
}

static int make_child(const int life[2])
{
	int child = fork();

	if (child)
		return child;
	close(life[1]);
	_exit((int)read(life[0], &child, 1));
}

int main(void)
{
	char line[16];
	int life[2];

	if (pipe(life) || pthread_atfork(prepare, NULL, NULL))
		return 1;
	setlinebuf(stdout);
	printf("%d\n", getpid());
	while (fgets(line, sizeof(line), stdin))
		printf("%d\n", strcmp(line, "fork\n") ? call() : make_child(life));
	return 0;
}
