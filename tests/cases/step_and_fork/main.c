/* A signal handler forks after every instruction of a call, and returns in both processes. */
#include <stdbool.h>
#include <sys/wait.h>

#include "tests/cases/steps.h"

static volatile bool is_child;

KEEP void on_step(int number, siginfo_t *info, void *context)
{
	int status;

	CHECK(number == SIGTRAP && info);
	/* No other signal could have come where they are blocked. */
	if (!step_on(context) || sigismember(&((ucontext_t *)context)->uc_sigmask, SIGUSR1))
		return;
	if (fork()) {
		CHECK(wait(&status) > 0 && !status);
		return;
	}
	is_child = true;
	stepped_leg = -1;
	step_on(context);
}

int main(void)
{
	ON_STEP(on_step, 0);
	for (int number = 0; number < LEGS && !is_child; number++) {
		stepped_leg = number;
		run_legs(number);
	}
	return 0;
}
