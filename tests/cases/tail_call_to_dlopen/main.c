/* Loads a plugin through a wrapper that ends in a tail call to dlopen, which
   looks at its return address to expand $ORIGIN. */
#include <dlfcn.h>
#include <stdio.h>

#include "check.h"

KEEP void *load(const char *path)
{
	return dlopen(path, RTLD_NOW);
}

int main(void)
{
	void *plugin = load("$ORIGIN/libcase.so");
	if (!plugin) {
		puts("no plugin");
		return 1;
	}
	int (*answer)(void) = (int (*)(void))dlsym(plugin, "answer");
	printf("%d\n", answer());
	return 0;
}
