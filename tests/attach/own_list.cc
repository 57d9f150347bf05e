/*
 * Keeps a copy of the loader's list, as servers do whose exceptions must take no lock. It answers
 * each line with the number of exceptions that it has caught.
 */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

#include "check.h"

typedef int visitor(dl_phdr_info *info, size_t size, void *data);

static dl_phdr_info objects[64];
static size_t count;

extern "C" int dl_iterate_phdr(visitor *visit, void *data)
{
	int result = 0;

	for (size_t i = 0; !result && i < count; i++)
		result = visit(&objects[i], sizeof(objects[i]), data);
	return result;
}

static int copy(dl_phdr_info *info, size_t, void *)
{
	objects[count++] = *info;
	return 0;
}

extern "C" KEEP void fail(void)
{
	throw 1;
}

int main()
{
	char line[16];
	int caught = 0;

	reinterpret_cast<int (*)(visitor *, void *)>(dlsym(RTLD_NEXT, "dl_iterate_phdr"))(copy,
	                                                                                  nullptr);
	setlinebuf(stdout);
	puts("0");
	while (fgets(line, sizeof(line), stdin)) {
		try {
			fail();
		} catch (int) {
			printf("%d\n", ++caught);
		}
	}
	return 0;
}
