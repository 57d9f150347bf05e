/*
 * After each instruction of some calls, as a profiler would, a signal handler takes a backtrace,
 * which has to get to the thread's start. Then threads end at each instruction in turn, as by
 * asynchronous cancellation, and their clean-ups have to run. All is done again once the calls
 * are hot.
 */
#include <pthread.h>
#include <unwind.h>

#include "tests/cases/steps.h"

static long left, released;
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

	CHECK(number == SIGTRAP && info);
	if (!step_on(context))
		return;
	if (walking) {
		_Unwind_Backtrace(find_worker, &found);
		CHECK(found);
	} else if (!left--) {
		pthread_exit(NULL);
	}
}

KEEP void release(void *counter)
{
	++*(long *)counter;
}

KEEP void *worker(void *result)
{
	pthread_cleanup_push(release, &released);
	run_legs(1);
	pthread_cleanup_pop(1);
	return result;
}

static void step_each_leg(void)
{
	for (stepped_leg = 0; stepped_leg < LEGS; stepped_leg++) {
		void *result = NULL;
		pthread_t thread;

		walking = 1;
		CHECK(worker(&result));
		walking = 0;
		for (long count = 0; !result; count++) {
			left = count;
			released = 0;
			CHECK(pthread_create(&thread, NULL, worker, &result) == 0);
			CHECK(pthread_join(thread, &result) == 0);
			CHECK_EQ(released, 1);
		}
	}
}

int main(void)
{
	ON_STEP(on_step, 0);
	step_each_leg();
	for (int i = 0; i < 100000; i++) {
		stepped_leg = -1;
		CHECK(worker(&left));
	}
	step_each_leg();
	return 0;
}
