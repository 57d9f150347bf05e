/*
 * Calls a function until its edge has code of its own, which shows in the address that it returns
 * to. Then throws through that code, and takes backtraces from wherever a timer stops it.
 * usage: edge_code [mdwe | slow]; the second ends with a slow call through that code.
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include "check.h"

enum {
	CODE_SIZE = 512,
	MOST_CALLS = 20000000,
	SET_MDWE = 65,
};

enum Deed {
	NOTHING,
	LOOK,
	THROW,
	DAWDLE
};

static uintptr_t returns_to;
static volatile long ticks_in_code;
static long calls, throws;

extern "C" {
int main(int argc, char **argv);
void hot(Deed deed);

static _Unwind_Reason_Code note_caller(_Unwind_Context *frame, void *inside)
{
	if (*(bool *)inside)
		returns_to = _Unwind_GetIP(frame);
	*(bool *)inside = _Unwind_GetRegionStart(frame) == (_Unwind_Ptr)hot;
	return _URC_NO_REASON;
}

static _Unwind_Reason_Code find_main(_Unwind_Context *frame, void *found)
{
	*(bool *)found |= _Unwind_GetRegionStart(frame) == (_Unwind_Ptr)main;
	return _URC_NO_REASON;
}

KEEP void hot_tail(void)
{
	calls++;
}

KEEP void hot(Deed deed)
{
	static bool inside;

	if (deed == LOOK)
		_Unwind_Backtrace(note_caller, &inside);
	if (deed == THROW)
		throw deed;
	if (deed == DAWDLE)
		usleep(1100000);
	hot_tail();
}

KEEP void try_hot(Deed deed)
{
	try {
		hot(deed);
	} catch (Deed) {
		throws++;
	}
}

static void call_hot(long times, Deed last)
{
	while (times--)
		try_hot(times ? NOTHING : last);
}

static void on_tick(int, siginfo_t *, void *context)
{
	uintptr_t at = (uintptr_t)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
	bool found = false;

	_Unwind_Backtrace(find_main, &found);
	CHECK(found);
	ticks_in_code = ticks_in_code + (at / CODE_SIZE == returns_to / CODE_SIZE);
}
}

int main(int argc, char **argv)
{
	struct itimerval often = { { 0, 200 }, { 0, 200 } };
	struct sigaction action = {};

	if (argc > 1 && !strcmp(argv[1], "mdwe") && prctl(SET_MDWE, 1, 0, 0, 0))
		SKIP("the kernel has no PR_SET_MDWE");
	call_hot(1, LOOK);
	for (uintptr_t thunk = returns_to; returns_to == thunk; call_hot(1000, LOOK))
		CHECK(calls < MOST_CALLS);
	for (int i = 0; i < 100; i++)
		call_hot(3, THROW);
	action.sa_sigaction = on_tick;
	action.sa_flags = SA_SIGINFO;
	CHECK(!sigaction(SIGALRM, &action, nullptr) && !setitimer(ITIMER_REAL, &often, nullptr));
	for (long before = calls; ticks_in_code < 300; call_hot(1000, NOTHING))
		CHECK(calls - before < MOST_CALLS);
	signal(SIGALRM, SIG_IGN);
	if (argc > 1 && !strcmp(argv[1], "slow"))
		call_hot(3, DAWDLE);
	printf("%ld %ld\n", calls, throws);
}
