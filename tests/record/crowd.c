/* Loads 0.so, 1.so and so on, all at once; then every other one again, into the gaps. */
#include <dlfcn.h>
#include <stdlib.h>

#include "check.h"

static void *load(long number)
{
	char path[32];
	void *plugin;

	snprintf(path, sizeof(path), "./%ld.so", number);
	plugin = dlopen(path, RTLD_NOW);
	CHECK(plugin);
	return plugin;
}

int main(int argc, char **argv)
{
	static void *plugins[2000];
	long count = strtol(argv[argc - 1], NULL, 10);

	CHECK(count <= 2000);
	for (long i = 0; i < count; i++)
		plugins[i] = load(i);
	for (long i = 0; i < count; i += 2)
		CHECK(!dlclose(plugins[i]));
	for (long i = 0; i < count; i += 2)
		load(i);
	return 0;
}
