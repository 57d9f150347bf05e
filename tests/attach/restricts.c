/*
 * A service that restricts itself when a line of input says so, and then does what would make a
 * recording call the kernel. It answers each line with a count, and ends with its input.
 *
 * lines: prctl | seccomp | mild | strict | counter | lock | limit
 */
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "check.h"

#define MEGABYTE (1UL << 20)

static long count;

KEEP void *weigh(void *unused)
{
	count++;
	return unused;
}

/* A recorded thread asks for its id and its name. */
static void install(bool by_prctl, unsigned fatal)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, fatal, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { 4, filter };
	pthread_t thread;

	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL)); /* as libseccomp does */
	CHECK(by_prctl ? !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)
	               : !syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program));
	CHECK(!pthread_create(&thread, NULL, weigh, NULL) && !pthread_join(thread, NULL));
}

static void end_strictly(void)
{
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
	for (int i = 0; i < 100000; i++)
		weigh(NULL);
	syscall(SYS_exit, write(1, "1\n", 2) != 2);
}

static void lock_without_privilege(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct none[2] = { 0 };

	CHECK(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 8 * MEGABYTE, 8 * MEGABYTE }));
	CHECK(!syscall(SYS_capset, &header, none) && !mlockall(MCL_CURRENT | MCL_FUTURE));
}

static void limit(void)
{
	CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){ 64 * MEGABYTE, 64 * MEGABYTE }));
	CHECK(mmap(NULL, 48 * MEGABYTE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
	      MAP_FAILED);
}

static void obey(const char *line)
{
	if (!strcmp(line, "prctl\n") || !strcmp(line, "seccomp\n"))
		install(*line == 'p', SYS_gettid);
	if (!strcmp(line, "mild\n"))
		install(true, SYS_swapon);
	if (!strcmp(line, "strict\n"))
		end_strictly();
	if (!strcmp(line, "counter\n"))
		CHECK(!prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
	if (!strcmp(line, "lock\n"))
		lock_without_privilege();
	if (!strcmp(line, "limit\n"))
		limit();
}

int main(void)
{
	char line[16];

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	dprintf(1, "0\n");
	for (;; weigh(NULL)) {
		if (!poll(&(struct pollfd){ .events = POLLIN }, 1, 1))
			continue;
		if (!fgets(line, sizeof(line), stdin))
			_exit(0);
		obey(line);
		weigh(NULL);
		dprintf(1, "%ld\n", count);
	}
}
