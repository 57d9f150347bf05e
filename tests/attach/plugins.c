/*
 * For each line of input: "open" loads a plugin and prints how many milliseconds that took, "call"
 * calls into it, and "fork" leaves an orphan behind that sleeps, and prints its id.
 */
#include <dlfcn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "check.h"

KEEP long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* It ends with the service's input, and reads none of it. */
KEEP void be_orphan(int until)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	_exit(read(until, &(char){ 0 }, 1) != 0);
}

static void leave_orphan(void)
{
	int ends[2];

	CHECK(!pipe(ends));
	if (fork()) {
		wait(NULL);
		return;
	}
	close(ends[1]);
	if (fork())
		_exit(0);
	be_orphan(ends[0]);
}

int main(void)
{
	void *plugin = NULL;
	char line[16];

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	for (dprintf(STDOUT_FILENO, "0\n"); fgets(line, sizeof(line), stdin);) {
		long start = now_ms();

		if (!strcmp(line, "fork\n")) {
			leave_orphan();
			continue;
		}
		if (!strcmp(line, "open\n"))
			plugin = dlopen("./late.so", RTLD_NOW);
		else if (plugin)
			((void (*)(void))dlsym(plugin, "in_plugin"))();
		dprintf(STDOUT_FILENO, "%ld\n", now_ms() - start);
	}
	return 0;
}
