/* A sandbox in which no code can be made or changed. It begins after start-up. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "support.h"
#include "targets.h"

#define REFUSE(call) \
	BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM)

int main(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		REFUSE(mprotect),
		REFUSE(mremap),
		REFUSE(pwrite64),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(filter[0]), filter };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		SKIP("no seccomp filters here");
	errno = EILSEQ;
	for (long i = 0; i < PLENTY; i++)
		CHECK_EQ(targets[i % 2](i), i + i % 2);
	CHECK_EQ(errno, EILSEQ);
	CHECK(!PROMOTED(targets[0]));
	return 0;
}
