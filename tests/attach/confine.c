/*
 * Runs a command under one more seccomp filter, which answers one system call as it is told.
 *
 * usage: confine kill | trap | errno  NUMBER COMMAND...
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "check.h"

int main(int argc, char **argv)
{
	CHECK(argc > 3);

	unsigned answer = *argv[1] == 'k'   ? SECCOMP_RET_KILL_PROCESS
	                  : *argv[1] == 't' ? SECCOMP_RET_TRAP
	                                    : SECCOMP_RET_ERRNO | EPERM;
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)strtol(argv[2], NULL, 10), 0, 1),
		BPF_STMT(BPF_RET | BPF_K, answer),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { 4, filter };

	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
	execvp(argv[3], argv + 3);
	return 127;
}
