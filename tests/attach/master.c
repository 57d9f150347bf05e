/*
 * Starts a worker for each line of input: fork, grandchild, exec, static (which execs ./static) or
 * nobody (which gives up root). A worker prints its id, and calls work() until its master has gone.
 * The line "system" only has a shell print 0.
 *
 * usage: master [work]
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "check.h"

#define NOBODY 65534

KEEP void work(void)
{
	usleep(5000);
}

static void be_worker(void)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	for (;;)
		work();
}

int main(int argc, char **argv)
{
	char line[16];

	if (argc > 1)
		be_worker();
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	for (dprintf(STDOUT_FILENO, "0\n"); fgets(line, sizeof(line), stdin);) {
		if (!strcmp(line, "system\n")) {
			CHECK(!system("echo 0"));
			continue;
		}
		if (fork())
			continue;
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (!strcmp(line, "grandchild\n") && fork())
			_exit(wait(NULL) < 0);
		if (!strcmp(line, "nobody\n") && !getuid())
			CHECK(!setgid(NOBODY) && !setuid(NOBODY));
		if (!strcmp(line, "exec\n") || !strcmp(line, "static\n"))
			execl(*line == 'e' ? argv[0] : "./static", argv[0], "work", NULL);
		be_worker();
	}
	return 0;
}
