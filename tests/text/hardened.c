/* Patching under a running thread where the kernel refuses the usual ways. */
#include <fcntl.h>
#include <sched.h>

#include "fixture.h"
#include "sandbox.h"

#define NOBODY 65534

static struct code *nops, *calls;

static void patch_live(struct code *code)
{
	struct latent_text_batch *batch = make_batch(code, 0);
	unsigned long wanted = code->overlaps + 10;

	start_runner(code, 0);
	while (code->overlaps < wanted)
		flip(code, batch);
	stop_runner(code);
	check_read_only(code);
	CHECK(stats().syncs <= 3 * stats().batches);
}

#define CHECK_WRITER(code, counter)                                                           \
	do {                                                                                  \
		struct latent_text_stats before = stats();                                    \
		patch_live(code);                                                             \
		CHECK_EQ(stats().counter - before.counter, stats().batches - before.batches); \
	} while (0)

static void need_proc_mem(void)
{
	int fd = open("/proc/self/mem", O_WRONLY);

	if (pwrite(fd, nops->pages, 1, (off_t)nops->pages) != 1)
		SKIP("this kernel does not let /proc/self/mem write code");
	close(fd);
}

static void write_execute_denied(void)
{
	need_proc_mem();
	deny_write_execute();
	if (NEEDS_GUARDS)
		CHECK_WRITER(nops, by_proc_mem);
	/* Retargeting needs an atomic store, which /proc/self/mem does not have. */
	CHECK_WRITER(calls, by_remap);
}

static void mprotect_filtered(void)
{
	/* Leaves a stack in libc's cache, as a new one would need mprotect(). */
	start_runner(calls, 0);
	stop_runner(calls);
	forbid(SYS_mprotect);
	CHECK_WRITER(calls, by_remap);
}

static void privileges_dropped(void)
{
	deny_write_execute();
	if (setuid(NOBODY) || getuid() != NOBODY)
		CHECK_EQ(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), 0);
	CHECK_WRITER(nops, by_remap);
}

static void no_memfd_and_no_proc(void)
{
	deny_write_execute();
	forbid(SYS_memfd_create);
	forbid(SYS_openat);
	CHECK_WRITER(nops, by_remap);
}

static void no_memfd(void)
{
	deny_write_execute();
	forbid(SYS_memfd_create);
	CHECK_WRITER(calls, by_remap);
}

static void files_may_not_grow(void)
{
	deny_write_execute();
	CHECK_EQ(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, 0 }), 0);
	CHECK_WRITER(calls, by_remap);
}

static void no_membarrier(void)
{
	cpu_set_t before, after;

	CHECK_EQ(sched_getaffinity(0, sizeof(before), &before), 0);
	forbid(SYS_membarrier);
	CHECK_WRITER(nops, by_mprotect);
	CHECK_EQ(stats().syncs, SYNCS * stats().batches);
	CHECK_EQ(sched_getaffinity(0, sizeof(after), &after), 0);
	CHECK(CPU_EQUAL(&before, &after));
}

static void no_membarrier_and_no_memory(void)
{
	forbid(SYS_munmap);
	no_membarrier();
}

static void no_way_to_sync(void)
{
	struct latent_text_batch *batch = make_batch(nops, 0);

	if (!NEEDS_GUARDS)
		SKIP("a batch of single stores waits the cores out instead");
	forbid(SYS_membarrier);
	forbid(SYS_munmap);
	forbid(SYS_sched_setaffinity);
	flip(nops, batch);
	start_runner(nops, 0);
	CHECK_EQ(latent_text_commit(batch), -ENOSYS);
	stop_runner(nops);
	check_code(nops);
	check_read_only(nops);
}

static void no_way_to_write(void)
{
	struct latent_text_batch *batch = make_batch(nops, 0);

	deny_write_execute();
	forbid(SYS_openat);
	forbid(SYS_mremap);
	CHECK_EQ(latent_text_commit(batch), -EACCES);
	check_code(nops);
}

static void flip_both(void)
{
	flip(nops, make_batch(nops, 0));
	flip(calls, make_batch(calls, 0));
}

static void child_patches_only_itself(void)
{
	deny_write_execute();
	for (int round = 0; round < 2; round++) {
		flip_both();
		CHECK_EQ(status_of(flip_both), 0);
		check_code(nops);
		check_code(calls);
		forbid(SYS_memfd_create);
	}
}

static void *patch_after_main(void *main_thread)
{
	pthread_join(*(pthread_t *)main_thread, NULL);
	CHECK_WRITER(nops, by_mprotect);
	flip(nops, make_batch(nops, LATENT_TEXT_BREAKPOINT));
	deny_write_execute();
	flip_both();
	_exit(0);
}

static void main_thread_gone(void)
{
	static pthread_t main_thread;
	pthread_t other;

	main_thread = pthread_self();
	CHECK_EQ(pthread_create(&other, NULL, patch_after_main, &main_thread), 0);
	pthread_exit(NULL);
}

int main(void)
{
	nops = make_every_alignment(NOP_TO_JUMP, false);
	calls = make_every_alignment(CALL_TO_CALL, false);
	RUN(write_execute_denied);
	RUN(mprotect_filtered);
	RUN(privileges_dropped);
	RUN(no_memfd_and_no_proc);
	RUN(no_memfd);
	RUN(files_may_not_grow);
	RUN(no_membarrier);
	RUN(no_membarrier_and_no_memory);
	RUN(no_way_to_sync);
	RUN(no_way_to_write);
	RUN(child_patches_only_itself);
	RUN(main_thread_gone);
	return 0;
}
