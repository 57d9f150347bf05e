/* Loads, uses and unloads each plugin in turn, while another thread is busy. */
#include <dlfcn.h>
#include <pthread.h>

#include "check.h"

static _Atomic int done;

static void *idle(void *unused)
{
	while (!done)
		usleep(100);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, idle, NULL));
	for (int i = 1; i < argc; i++) {
		void *plugin = dlopen(argv[i], RTLD_NOW);
		void (*note)(void);

		CHECK(plugin);
		note = dlsym(plugin, "plugin_note");
		note();
		CHECK(!dlclose(plugin));
	}
	done = 1;
	pthread_join(thread, NULL);
	return 0;
}
