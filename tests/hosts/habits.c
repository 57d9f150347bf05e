/* Programs that take things away from themselves, and then go on: with threads, dlopen and fork. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "../text/sandbox.h"
#include "scenes.h"

#define MEGABYTE (1L << 20)
#define NOBODY 65534

SCENE(plain)
{
	WORK(1);
}

/* Makes 111 calls of leaf(), and loads the plugin if one is named. */
KEEP void go_on(const char *plugin)
{
	pid_t pid;

	WORK(1);
	work_in_thread(10);
	CHECK(!plugin || dlopen(plugin, RTLD_NOW));
	pid = fork();
	if (!pid) {
		WORK(100);
		_exit(0);
	}
	await_child(pid);
}

HELPER void lower(__rlimit_resource_t resource, rlim_t value)
{
	struct rlimit limit = { value, value };

	CHECK_EQ(setrlimit(resource, &limit), 0);
	CHECK_EQ(getrlimit(resource, &limit), 0);
	CHECK(limit.rlim_cur == value && limit.rlim_max == value);
}

HELPER bool can_map(long size)
{
	void *memory = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
	                    -1, 0);

	return memory != MAP_FAILED && !munmap(memory, (size_t)size);
}

HELPER long status_kilobytes(const char *name)
{
	static char text[8192];
	int fd = open("/proc/self/status", O_RDONLY);

	CHECK(read(fd, text, sizeof(text) - 1) > 0 && strstr(text, name));
	close(fd);
	return strtol(strstr(text, name) + strlen(name), NULL, 10);
}

HELPER void become_nobody(void)
{
	if (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY))
		SKIP("there is no other user to become");
}

SCENE(as_it_is)
{
	go_on(operands[0]);
}

SCENE(no_descriptors)
{
	for (int fd = 0; fd < 1024; fd++)
		close(fd);
	go_on(operands[0]);
	CHECK_EQ(open("/dev/null", O_RDONLY), 0);
}

SCENE(no_more_files)
{
	lower(RLIMIT_NOFILE, 0);
	go_on(NULL);
}

SCENE(no_file_size)
{
	lower(RLIMIT_FSIZE, 0);
	go_on(operands[0]);
}

SCENE(little_stack)
{
	lower(RLIMIT_STACK, 128 << 10);
	go_on(operands[0]);
}

SCENE(little_data)
{
	lower(RLIMIT_DATA, 32 * MEGABYTE);
	CHECK(can_map(24 * MEGABYTE));
	go_on(operands[0]);
}

SCENE(little_space)
{
	lower(RLIMIT_AS, 64 * MEGABYTE);
	CHECK(can_map(48 * MEGABYTE) && !can_map(80 * MEGABYTE));
	go_on(operands[0]);
}

SCENE(space_raised_again)
{
	struct rlimit none = { RLIM_INFINITY, RLIM_INFINITY };
	struct rlimit more = { 100 * MEGABYTE, 100 * MEGABYTE }, *volatile nothing = NULL;

	/* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): libc accepts it. */
	CHECK(!setrlimit(RLIMIT_AS, nothing) && !getrlimit(RLIMIT_AS, nothing));
	lower(RLIMIT_AS, 64 * MEGABYTE);
	if (!setrlimit(RLIMIT_AS, &none)) {
		lower(RLIMIT_AS, 64 * MEGABYTE);
		lower(RLIMIT_AS, 96 * MEGABYTE);
		CHECK(can_map(80 * MEGABYTE));
		become_nobody();
	}
	CHECK(setrlimit(RLIMIT_AS, &more) && errno == EPERM);
	go_on(operands[0]);
}

SCENE(locked)
{
	void *probe = mmap(NULL, 64 * MEGABYTE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (mlock2(probe, 64 * MEGABYTE, MLOCK_ONFAULT))
		SKIP("RLIMIT_MEMLOCK is too low for a thread's stack");
	CHECK_EQ(munmap(probe, 64 * MEGABYTE), 0);
	CHECK_EQ(mlockall(MCL_CURRENT | MCL_FUTURE), 0);
	CHECK(status_kilobytes("VmLck:") > 1024 && status_kilobytes("VmRSS:") < 16 * 1024L);
	go_on(operands[0]);
}

SCENE(locked_within_limit)
{
	struct rlimit limit = { 8 * MEGABYTE, 8 * MEGABYTE };

	if (setrlimit(RLIMIT_MEMLOCK, &limit))
		SKIP("RLIMIT_MEMLOCK is too low");
	if (!geteuid())
		become_nobody();
	CHECK_EQ(mlockall(MCL_CURRENT), 0);
	go_on(operands[0]);
}

SCENE(locked_beyond_limit)
{
	static char secret[4096];
	long before;

	lower(RLIMIT_MEMLOCK, 64 << 10);
	if (!geteuid())
		become_nobody();
	CHECK_EQ(mlock(secret, sizeof(secret)), 0);
	before = status_kilobytes("VmLck:");
	CHECK(mlockall(MCL_CURRENT) && errno == ENOMEM);
	CHECK_EQ(status_kilobytes("VmLck:"), before);
	go_on(operands[0]);
}

SCENE(write_xor_execute)
{
	deny_write_execute();
	go_on(operands[0]);
}

SCENE(unprivileged)
{
	become_nobody();
	go_on(operands[0]);
}

SCENE(unprivileged_write_xor_execute)
{
	become_nobody();
	deny_write_execute();
	forbid(SYS_memfd_create);
	forbid(SYS_membarrier);
	go_on(operands[0]);
}

HELPER void enter_root(const char *folder)
{
	if (chroot(folder) || chdir("/"))
		SKIP("chroot is not allowed");
}

SCENE(jailed)
{
	char *name = strrchr(operands[0], '/');

	*name = 0;
	enter_root(operands[0]);
	*name = '/';
	go_on(name);
}

/* Runs the rest of the command line after "--", without what the words before it name. */
SCENE(without)
{
	static const struct {
		const char *word;
		unsigned number;
	} calls[] = {
		{ "membarrier", SYS_membarrier }, { "memfd_create", SYS_memfd_create },
		{ "shmget", SYS_shmget },         { "shmat", SYS_shmat },
		{ "shmctl", SYS_shmctl },         { "rseq", SYS_rseq },
		{ "mremap", SYS_mremap },         { "fallocate", SYS_fallocate },
		{ "madvise", SYS_madvise },
	};
	char **word = operands;

	for (; strcmp(*word, "--") != 0; word++) {
		for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++)
			if (!strcmp(*word, calls[i].word))
				forbid(calls[i].number);
		if (!strcmp(*word, "write-execute"))
			deny_write_execute();
		if (!strcmp(*word, "privileges"))
			become_nobody();
		if (**word == '/')
			enter_root(*word);
	}
	execvp(word[1], word + 1);
	CHECK(!"exec");
}

/* Waits for a line between two floods of calls. */
SCENE(flood)
{
	WORK(1000);
	puts("before");
	fflush(stdout);
	getchar();
	WORK(3000000);
	work_in_thread(1000);
	puts("after");
}

SCENE(shell_with_little_data)
{
	lower(RLIMIT_DATA, 6 * MEGABYTE);
	CHECK_EQ(system("echo $LD_PRELOAD$LATENT_SESSION"), 0);
}

SCENE(privileged)
{
	WORK(1);
	printf("%d\n", getgid() != getegid());
}
