#include <dlfcn.h>

#include "module/module.h"

#pragma weak dlsym

/* To name dlopen would make every static link of the library print glibc's warning about it. */
void *module_open_loaded(const char *name, int flags)
{
	void *(*open)(const char *, int) = dlsym ? dlsym(RTLD_DEFAULT, "dlopen") : NULL;

	return open ? open(name, RTLD_LAZY | RTLD_NOLOAD | flags) : NULL;
}
