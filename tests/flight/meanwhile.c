/* Makes many calls while another thread waits for the recorder's answer. See slow_open.c. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "check.h"

__attribute__((noinline, weak)) void step(void)
{
	__asm__ volatile("");
}

static void *load(void *path)
{
	return dlopen(path, RTLD_NOW);
}

int main(void)
{
	pthread_t thread;
	void *plugin;

	CHECK(!pthread_create(&thread, NULL, load, "./slow.so"));
	while (access("asked", F_OK))
		usleep(1000);
	for (int i = 0; i < 500000; i++)
		step();
	CHECK(creat("go", 0600) >= 0 && !pthread_join(thread, &plugin) && plugin);
	return 0;
}
