/* Forks a tree of eight processes; children return through frames entered
   before the fork and leave by exit or _exit. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

KEEP int chew(int x)
{
	return x + 1;
}

KEEP pid_t split(void)
{
	pid_t pid = fork();
	CHECK(pid >= 0);
	return pid;
}

KEEP int branch(int level)
{
	int status, x = 0;
	if (level == 0) {
		for (int i = 0; i < 1000; i++)
			x = chew(x);
		return x / 1000;
	}
	pid_t pid = split();
	int mine = branch(level - 1);
	if (pid == 0) {
		if (level & 1)
			_exit(64 + mine);
		exit(64 + mine);
	}
	CHECK(waitpid(pid, &status, 0) == pid && WIFEXITED(status));
	CHECK(WEXITSTATUS(status) == 64 + mine);
	return 2 * mine;
}

int main(void)
{
	int leaves = branch(3);
	CHECK(leaves == 8);
	CHECK(wait(NULL) == -1 && errno == ECHILD);
	printf("%d leaves\n", leaves);
	return 0;
}
