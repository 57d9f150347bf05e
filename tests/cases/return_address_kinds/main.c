/* Functions learn their caller after tail calls, and by inlined code. */
#include <dlfcn.h>
#include <string.h>

#include "check.h"

#define CHECK_IN(address, name)                                              \
	do {                                                                 \
		Dl_info info;                                                \
		CHECK(dladdr((char *)(address)-1, &info) && info.dli_sname); \
		CHECK(!strcmp(info.dli_sname, name));                        \
	} while (0)

KEEP void *direct(void)
{
	return __builtin_return_address(0);
}

KEEP void *through_tail(void)
{
	return direct();
}

KEEP void *through_two(void)
{
	return through_tail();
}

KEEP void *through_pointer(void *(*next)(void))
{
	return next();
}

static inline __attribute__((always_inline)) void *inlined(void)
{
	return __builtin_return_address(0);
}

KEEP void *inlined_into(void)
{
	return inlined();
}

KEEP void helper(void)
{
	BARRIER();
}

KEEP void *with_callee(void)
{
	helper();
	return __builtin_return_address(0);
}

KEEP void *next_symbol(const char *name)
{
	return dlsym(RTLD_NEXT, name);
}

KEEP void ask(void)
{
	CHECK_IN(through_tail(), "ask");
	CHECK_IN(through_two(), "ask");
	CHECK_IN(through_pointer(direct), "ask");
	CHECK_IN(inlined_into(), "ask");
	CHECK_IN(with_callee(), "ask");
	CHECK(next_symbol("getpid") == dlsym(RTLD_NEXT, "getpid"));
}

int main(void)
{
	for (int i = 0; i < 10; i++)
		ask();
	return 0;
}
