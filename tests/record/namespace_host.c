/*
 * Keeps ./plugin.so in one namespace. For each line of input, it also loads it into a new one,
 * calls both, and unloads the new one.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

static void call(void *plugin)
{
	int (*plug)(int) = plugin ? (int (*)(int))dlsym(plugin, "plug") : NULL;

	CHECK(plug && plug(1) == 2);
}

int main(void)
{
	void *kept = dlmopen(LM_ID_NEWLM, "./plugin.so", RTLD_NOW);

	printf("%d\n", getpid());
	fflush(stdout);
	while (getchar() == '\n') {
		void *plugin = dlmopen(LM_ID_NEWLM, "./plugin.so", RTLD_LAZY);

		call(kept);
		call(plugin);
		CHECK(!dlclose(plugin));
		printf("1\n");
		fflush(stdout);
	}
	return 0;
}
