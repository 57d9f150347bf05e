/*
 * After each instruction of some calls, as a profiler would, a signal handler takes a backtrace,
 * which has to get to the thread's start. Then threads end at each instruction in turn, as by
 * asynchronous cancellation, and their clean-ups have to run.
 */
#include <pthread.h>
#include <unwind.h>

#include "cases/steps.h"

static long left, released, steps;
static int walking = 1;

void *worker(void *result);

static _Unwind_Reason_Code find_worker(struct _Unwind_Context *frame, void *found)
{
	if (_Unwind_GetRegionStart(frame) == (_Unwind_Ptr)worker)
		*(int *)found = 1;
	return _URC_NO_REASON;
}

KEEP void on_step(int number, siginfo_t *info, void *context)
{
	int found = 0;

	CHECK(number == SIGTRAP && info && context);
	steps++;
	if (walking) {
		_Unwind_Backtrace(find_worker, &found);
		CHECK(found);
	} else if (!left--) {
		pthread_exit(NULL);
	}
}

KEEP long leaf(long x)
{
	return x * 3;
}

KEEP long last(long x)
{
	return leaf(x) - 1;
}

KEEP long middle(long x)
{
	return last(x + 1);
}

KEEP long outer(long x)
{
	return middle(x) * 5;
}

/* Calls @function with the trap flag set, and can be unwound anywhere. */
long with_steps(long x, long (*function)(long));
__asm__(".pushsection .text\n"
        "with_steps: .cfi_startproc\n"
        "pushf\n .cfi_adjust_cfa_offset 8\n"
        "pushf\n .cfi_adjust_cfa_offset 8\n"
        "orq $0x100, (%rsp)\n"
        "popf\n .cfi_adjust_cfa_offset -8\n"
        "call *%rsi\n"
        "popf\n .cfi_adjust_cfa_offset -8\n"
        "ret\n"
        ".cfi_endproc\n"
        ".popsection");

KEEP void stepped(void)
{
	CHECK_EQ(with_steps(1, outer), 25);
}

KEEP void release(void *counter)
{
	++*(long *)counter;
}

KEEP void *worker(void *result)
{
	pthread_cleanup_push(release, &released);
	stepped();
	pthread_cleanup_pop(1);
	return result;
}

int main(void)
{
	void *result = NULL;
	pthread_t thread;

	ON_SIGNAL(SIGTRAP, on_step);
	CHECK(worker(&result) && steps > 10);
	walking = 0;
	for (long count = 0; !result; count += 1 + count / 1000) {
		left = count;
		released = 0;
		CHECK(pthread_create(&thread, NULL, worker, &result) == 0);
		CHECK(pthread_join(thread, &result) == 0);
		CHECK_EQ(released, 1);
	}
	return 0;
}
