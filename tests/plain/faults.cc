// Faults in the first instructions of functions. The handler unwinds, and then throws.
#include <csignal>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <initializer_list>
#include <unwind.h>

#define KEEP extern "C" __attribute__((noipa))

static _Unwind_Reason_Code print_frame(_Unwind_Context *context, void *)
{
	int is_exact;
	char *place = (char *)_Unwind_GetIPInfo(context, &is_exact);
	Dl_info info;

	place -= !is_exact;
	if (dladdr(place, &info) && info.dli_sname && !strncmp(info.dli_sname, "at_", 3))
		printf("%s+%td ", info.dli_sname, place - (char *)info.dli_saddr);
	return _URC_NO_REASON;
}

static void handler(int)
{
	_Unwind_Backtrace(print_frame, nullptr);
	throw 1;
}

KEEP int at_once(int *p)
{
	return *p + 1;
}

KEEP int at_second(int *p)
{
	int first = *p;

	return at_once(&first) * first;
}

KEEP int at_catcher(int *p)
{
	try {
		return *p;
	} catch (int) {
		return -1;
	}
}

KEEP int at_loop(int *p)
{
	while (--*(volatile int *)p > 0)
		;
	return 0;
}

KEEP int at_call(int (**p)())
{
	return (*p)() + 1;
}

KEEP int at_caller(int (*function)(int *), int kept)
{
	try {
		return function(nullptr) + kept;
	} catch (int) {
		return kept;
	}
}

int main()
{
	struct sigaction action = {};

	action.sa_handler = handler;
	action.sa_flags = SA_NODEFER;
	sigaction(SIGSEGV, &action, nullptr);
	for (auto function :
	     { at_once, at_second, at_catcher, at_loop, (int (*)(int *))(void *)at_call })
		printf("%d\n", at_caller(function, 42));
}
