/* Loads, uses and unloads a plugin twenty times; after every other unload its
   old code page is taken over for data, which must stay untouched. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

KEEP int host_add(int a, int b)
{
	return a + b;
}

int main(void)
{
	long page = sysconf(_SC_PAGESIZE);
	char *taken[10];
	int n = 0, sum = 0;

	for (int i = 0; i < 20; i++) {
		void *lib = dlopen("./libcase.so", i & 2 ? RTLD_NOW : RTLD_LAZY);
		CHECK(lib);
		int (*run)(int (*)(int, int)) = dlsym(lib, "plugin_run");
		CHECK(run);
		for (int k = 1; k <= 5; k++) {
			CHECK(run(host_add) == 100 + k);
			sum += k;
		}
		CHECK(dlclose(lib) == 0);
		CHECK(!dlopen("./libcase.so", RTLD_NOW | RTLD_NOLOAD));
		if (i & 1) {
			taken[n] = mmap((void *)((long)run & -page), page, PROT_READ | PROT_WRITE,
			                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
			CHECK(taken[n] != MAP_FAILED);
			memset(taken[n++], 0x5a, page);
		}
	}
	while (n--)
		for (long k = 0; k < page; k++)
			CHECK(taken[n][k] == 0x5a);
	printf("%d\n", sum);
	return 0;
}
