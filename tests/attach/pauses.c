/* Prints a line each time that a signal wakes it. */
#include <signal.h>
#include <sys/prctl.h>

#include "check.h"

static void wake(int number)
{
	(void)number;
}

int main(void)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	signal(SIGUSR1, wake);
	while (write(STDOUT_FILENO, "0\n", 2) == 2)
		pause();
	return 1;
}
