/* Starts copies of itself with vfork and posix_spawn, survives a failed exec,
   and finally replaces itself with exec. */
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

extern char **environ;
static char self[4096];
static char *child_args[] = { self, "child", NULL };

KEEP int chore(int x)
{
	return x + 2;
}

KEEP void become_child(void)
{
	execv(self, child_args);
	_exit(99);
}

KEEP int launch(int use_vfork)
{
	pid_t pid;
	int status;
	if (use_vfork) {
		pid = vfork();
		if (pid == 0)
			become_child();
	} else {
		CHECK(posix_spawn(&pid, self, NULL, NULL, child_args, environ) == 0);
	}
	CHECK(pid > 0 && waitpid(pid, &status, 0) == pid && WIFEXITED(status));
	return WEXITSTATUS(status);
}

int main(int argc, char **argv)
{
	int x = 0;
	for (int i = 0; i < 10; i++)
		x = chore(x);
	if (argc > 1 && argv[1][0] == 'c')
		return x;
	if (argc > 1) {
		printf("last image: %d\n", x);
		return 7;
	}
	CHECK(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
	for (int i = 0; i < 6; i++)
		CHECK(launch(i & 1) == 20);
	CHECK(execl("./no-such-program", "none", (char *)NULL) == -1);
	CHECK(chore(1) == 3);
	execl(self, self, "last", (char *)NULL);
	return 1;
}
