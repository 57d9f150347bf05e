/* A grandchild, whose parent made no call of its own, works inside calls that it never leaves. */
#include <sys/wait.h>

#include "check.h"

KEEP void work(void)
{
	BARRIER();
}

KEEP void serve(void)
{
	pid_t child = fork();

	if (!child && !fork())
		work();
	wait(NULL);
	if (!child)
		_exit(0);
}

int main(void)
{
	serve();
	return 0;
}
