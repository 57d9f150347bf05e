/* Installs a filter that kills, and then goes on to all that a recording has to follow. */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <spawn.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "scenes.h"

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)
#define ON(number, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), RETURN(action)
#define ALLOW(name) ON(SYS_##name, ALLOW)
#define PROGRAM(filter) (&(struct sock_fprog){ sizeof(filter) / sizeof(*(filter)), filter })

KEEP size_t measure(const char *text)
{
	return strlen(text);
}

SCENE(after_exec)
{
	WORK(1000);
}

/* The operand is a plugin. */
HELPER void live_on(void)
{
	char *command[] = { self, "after_exec", NULL };
	void *plugin = dlopen(operands[0], RTLD_NOW);
	pid_t child;

	CHECK(plugin);
	CHECK_EQ(dlclose(plugin), 0);
	CHECK(measure(self));
	WORK(100000);
	work_in_thread(10);
	child = fork();
	if (!child) {
		WORK(100);
		_exit(0);
	}
	await_child(child);
	CHECK_EQ(posix_spawn(&child, self, NULL, NULL, command, environ), 0);
	await_child(child);
	CHECK_EQ(system("exit 0"), 0);
	execv(self, command);
	CHECK(!"exec");
}

HELPER void install(const struct sock_fprog *program)
{
	CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program))
		SKIP("this seccomp filter is not available");
}

SCENE(deny_list)
{
	struct sock_filter filter[] = {
		LOAD(nr),
		ON(SYS_membarrier, KILL_PROCESS),
		ON(SYS_memfd_create, KILL_PROCESS),
		ON(SYS_process_vm_readv, TRAP),
		ON(SYS_prctl, KILL_THREAD),
		ON(SYS_ioctl, KILL_PROCESS),
		ON(SYS_munlock, KILL_PROCESS),
		ON(SYS_fgetxattr, KILL_PROCESS),
		ON(SYS_sched_setaffinity, KILL_PROCESS),
		RETURN(ALLOW),
	};

	install(PROGRAM(filter));
	live_on();
}

/* As libseccomp does it, after some calls that only ask what the kernel can do. */
SCENE(no_writable_code)
{
	struct sock_filter invalid[] = { LOAD(nr) };
	struct sock_filter filter[] = {
		LOAD(nr),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 4),
		LOAD(args[2]),
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, PROT_EXEC),
		ON(PROT_EXEC, KILL_PROCESS),
		RETURN(ALLOW),
	};

	CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	CHECK_EQ(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL), -1);
	CHECK_EQ(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL), -1);
	CHECK_EQ(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, PROGRAM(invalid)), -1);
	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
	            PROGRAM(filter)))
		SKIP("this seccomp filter is not available");
	live_on();
}

/* Only what threads and forks need. */
SCENE(allow_list)
{
	struct sock_filter filter[] = {
		LOAD(nr),
		ALLOW(write),
		ALLOW(exit),
		ALLOW(exit_group),
		ALLOW(wait4),
		ALLOW(clone),
		ALLOW(futex),
		ALLOW(mmap),
		ALLOW(munmap),
		ALLOW(mprotect),
		ALLOW(madvise),
		ALLOW(brk),
		ALLOW(getrandom),
		ALLOW(rt_sigprocmask),
		ALLOW(rt_sigaction),
		ALLOW(set_robust_list),
		ALLOW(rseq),
		ON(435, ALLOW), /* clone3 */
		RETURN(KILL_PROCESS),
	};
	pid_t child;

	install(PROGRAM(filter));
	WORK(100000);
	work_in_thread(10);
	child = fork();
	if (!child) {
		WORK(100);
		_exit(0);
	}
	await_child(child);
}

SCENE(strict)
{
	WORK(10);
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT))
		SKIP("this seccomp filter is not available");
	WORK(100000);
	syscall(SYS_exit, 0);
}

KEEP int without_libc(void *unused)
{
	return work((void *)100000) == unused;
}

SCENE(own_thread_pointer)
{
	static char stack[1 << 16] __attribute__((aligned(16)));
	char *nothing = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	WORK(10);
	await_child(clone(without_libc, stack + sizeof(stack), CLONE_VM | CLONE_SETTLS, NULL, NULL,
	                  nothing + (1 << 19)));
}

SCENE(no_counter)
{
	WORK(10);
	if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV))
		SKIP("PR_SET_TSC is not available");
	WORK(100000);
	_exit(0);
}
