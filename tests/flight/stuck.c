/* At its first line of input it starts itself again, as a child that cannot be stopped. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static void say_pid(void)
{
	printf("%d\n", getpid());
	fflush(stdout);
}

/* As on a disk, the caller sleeps through any signal until its own child has ended. */
static int block(void)
{
	return syscall(SYS_clone, CLONE_VFORK | SIGCHLD, 0, 0, 0, 0) ? 0 : pause();
}

int main(int argc, char **argv)
{
	say_pid();
	if (argc > 1)
		return block();
	if (getchar() != EOF && !fork())
		return execl(argv[0], argv[0], "child", NULL);
	return getchar();
}
