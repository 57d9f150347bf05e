/*
 * A library whose functions jump to the loader's through pointers that the program gave it. Each
 * acts for this library: by its run path, its place in the search order, or its namespace.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

#include "check.h"

struct loader {
	void *(*open)(const char *, int);
	void *(*open_in)(Lmid_t, const char *, int);
	void *(*find)(void *, const char *);
	void *(*find_version)(void *, const char *, const char *);
};

void use_loader(const struct loader *loader);

#ifdef LIBRARY
int whose = 1;

KEEP void *open_plugin(const struct loader *loader)
{
	return loader->open("libplugin.so", RTLD_NOW);
}

KEEP void *open_plugin_in(const struct loader *loader)
{
	return loader->open_in(LM_ID_BASE, "$ORIGIN/plugins/libplugin.so", RTLD_NOW);
}

KEEP void *find_next(const struct loader *loader)
{
	return loader->find(RTLD_NEXT, "whose");
}

KEEP void *find_next_version(const struct loader *loader)
{
	return loader->find_version(RTLD_NEXT, "whose", "ANY");
}

void use_loader(const struct loader *loader)
{
	void *plugin = open_plugin(loader);
	int *next = find_next(loader);

	CHECK(plugin && !dlclose(plugin));
	plugin = open_plugin_in(loader);
	CHECK(plugin && !dlclose(plugin));
	CHECK(next && *next == 2 && find_next_version(loader) == next);
}
#else
static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *frames)
{
	(void)context;
	++*(int *)frames;
	return _URC_NO_REASON;
}

/* Answers each byte of its input with a depth, which is greater while calls are timed. */
KEEP void serve(const struct loader *loader)
{
	int frames = 0;

	use_loader(loader);
	_Unwind_Backtrace(count_frame, &frames);
	dprintf(1, "%d\n", frames);
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

int main(void)
{
	struct loader loader = { dlsym(RTLD_DEFAULT, "dlopen"), dlmopen, dlsym, dlvsym };
	char code[64], byte;
	pthread_t thread;

	CHECK_EQ(pthread_create(&thread, NULL, idle, NULL), 0);
	memcpy(code, loader.open, sizeof(code));
	serve(&loader);
	while (read(0, &byte, 1) == 1)
		serve(&loader);
	return !!memcmp(code, (const char *)loader.open, sizeof(code));
}
#endif
