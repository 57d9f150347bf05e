/*
 * At the first line of input, blocks in a write to a full pipe. Its child then stops it and winds
 * its registers back, as the kernel does before it restarts a call. At the end of input, the child
 * reads what was written.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "check.h"

#define PIPE_SIZE 4096

static const char message[] = "every byte";
static char bytes[PIPE_SIZE];
static int ends[2];

/* False if it was not yet in the write. */
static int wind_back(pid_t pid)
{
	int blocked = 1;

	CHECK(!ptrace(PTRACE_ATTACH, pid, NULL, NULL) && waitpid(pid, NULL, 0) == pid);
#ifdef __x86_64__
	struct user_regs_struct registers;

	CHECK(!ptrace(PTRACE_GETREGS, pid, NULL, &registers));
	blocked = registers.orig_rax == SYS_write && (long)registers.rax < 0;
	registers.rax = registers.orig_rax;
	registers.rip -= 2;
	CHECK(!blocked || !ptrace(PTRACE_SETREGS, pid, NULL, &registers));
#endif
	CHECK(!ptrace(PTRACE_DETACH, pid, NULL, blocked ? (long)SIGSTOP : 0L));
	return blocked;
}

static void be_child(void)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (!wind_back(getppid()))
		usleep(1000);
	dprintf(STDOUT_FILENO, "1\n");
	CHECK(getchar() == EOF);
	CHECK_EQ(read(ends[0], bytes, PIPE_SIZE), PIPE_SIZE);
	CHECK_EQ(read(ends[0], bytes, PIPE_SIZE), sizeof(message));
	_exit(strcmp(bytes, message) != 0);
}

KEEP int has_input(void)
{
	return poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 1);
}

int main(void)
{
	int status;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	CHECK(!pipe(ends) && fcntl(ends[1], F_SETPIPE_SZ, PIPE_SIZE) == PIPE_SIZE);
	CHECK_EQ(write(ends[1], bytes, PIPE_SIZE), PIPE_SIZE);
	dprintf(STDOUT_FILENO, "0\n");
	while (!has_input())
		;
	CHECK(getchar() == '\n');
	if (!fork())
		be_child();
	CHECK_EQ(write(ends[1], message, sizeof(message)), sizeof(message));
	CHECK(wait(&status) > 0 && !status);
	return 0;
}
