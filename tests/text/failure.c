/*
 * Fails each system call of a commit in turn, through seccomp, while a thread runs the sites. The
 * commit must then have changed everything or nothing, and left the permissions as they were.
 */
#include <sys/ioctl.h>

#include "fixture.h"
#include "sandbox.h"

#define MAPPINGS 3

static _Atomic int listener = -1;
static _Atomic long countdown; /* the call that brings it to 0 fails */
static _Atomic long opened, closed;
static struct code *codes[MAPPINGS];

static void *supervise(void *unused)
{
	while (listener < 0)
		usleep(100);
	for (;;) {
		struct seccomp_notif call = { 0 };

		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call))
			continue;

		struct seccomp_notif_resp answer = { .id = call.id };

		if (call.data.nr == SYS_mprotect)
			++*(call.data.args[2] & PROT_WRITE ? &opened : &closed);
		if (countdown > 0 && --countdown == 0)
			answer.error = -ENOMEM;
		else
			answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
	}
	return unused;
}

/* Every call is supervised but those that cannot fail, and the checks' own. */
static void start_supervisor(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigprocmask, 4, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_close, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_read, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	pthread_t thread;

	CHECK_EQ(pthread_create(&thread, NULL, supervise, NULL), 0);
	listener = install_filter(filter, sizeof(filter) / sizeof(*filter),
	                          SECCOMP_FILTER_FLAG_NEW_LISTENER);
}

/* Sites 30 and 31 lie across page ends. Pages that cannot be read keep the mappings apart. */
static struct latent_text_batch *make_mappings(enum kind kind, unsigned int flags)
{
	struct latent_text_batch *batch = make_batch(NULL, flags);

	for (int i = 0; i < MAPPINGS; i++) {
		struct code *code = codes[i] = make_every_alignment(kind, false);

		code->sites += 29;
		code->count = 3;
		CHECK_EQ(mprotect(code->pages + PAGE, PAGE, PROT_NONE), 0);
		queue_code(batch, code);
	}
	return batch;
}

static void check_mappings(bool changed)
{
	for (int i = 0; i < MAPPINGS; i++) {
		codes[i]->form ^= changed;
		check_code(codes[i]);
		check_read_only(codes[i]);
	}
}

/* Returns how many of the commits failed. */
static long fail_each_call(struct latent_text_batch *batch)
{
	long failures = 0, step = 0;

	start_runner(codes[1], SIGTRAP);
	start_supervisor();
	for (bool reached = true; reached;) {
		countdown = ++step;

		int error = latent_text_commit(batch);

		reached = !atomic_exchange(&countdown, 0);
		check_mappings(!error);
		CHECK(reached || !error);
		if (!error)
			latent_text_reverse(batch);
		failures += error != 0;
	}
	fprintf(stderr, "%ld calls, %ld of them fatal\n", step - 1, failures);
	return failures;
}

static void falling_back_hides_any_one_failure(void)
{
	CHECK_EQ(fail_each_call(make_mappings(NOP_TO_JUMP, 0)), 0);
}

static void mprotect_alone(void)
{
	struct latent_text_batch *batch = make_mappings(WIDE_TO_WIDE, 0);

	forbid(SYS_pwrite64);
	forbid(SYS_mremap);
	/* A hold is also refused if the threads' policies cannot be read. */
	CHECK(fail_each_call(batch) >= MAPPINGS);
}

static void *sleep_for_ever(void *unused)
{
	pause();
	return unused;
}

static void no_hold_beside_a_real_time_thread(void)
{
	struct latent_text_batch *batch = make_mappings(WIDE_TO_WIDE, 0);
	pthread_t thread;

	if (!NEEDS_GUARDS)
		SKIP("single bytes cannot change this CPU's running code");
	forbid(SYS_mremap);
	CHECK_EQ(pthread_create(&thread, NULL, sleep_for_ever, NULL), 0);
	CHECK_EQ(latent_text_commit(batch), 0);
	check_mappings(true);
	if (pthread_setschedparam(thread, SCHED_FIFO, &(struct sched_param){ 1 }))
		SKIP("SCHED_FIFO is not allowed");
	latent_text_reverse(batch);
	CHECK_EQ(latent_text_commit(batch), -ENOTSUP);
	check_mappings(false);
}

static void breakpoints_alone(void)
{
	struct latent_text_batch *batch = make_mappings(NOP_TO_CALL, LATENT_TEXT_BREAKPOINT);

	forbid(SYS_pwrite64);
	forbid(SYS_mremap);
	CHECK(fail_each_call(batch) >= MAPPINGS);
}

static void proc_mem_alone(void)
{
	struct latent_text_batch *batch = make_mappings(NOP_TO_JUMP, 0);

	if (!NEEDS_GUARDS)
		SKIP("single bytes cannot change this CPU's running code");
	deny_write_execute();
	forbid(SYS_mremap);
	if (latent_text_commit(batch) == -EACCES)
		SKIP("this kernel does not let /proc/self/mem write code");
	check_mappings(true);
	latent_text_reverse(batch);
	CHECK(fail_each_call(batch) >= 3 * MAPPINGS);
}

static void remap_alone(void)
{
	struct latent_text_batch *batch = make_mappings(NOP_TO_JUMP, 0);

	deny_write_execute();
	forbid(SYS_pwrite64);
	CHECK(fail_each_call(batch) >= MAPPINGS);
}

static void permissions_change_once_for_each_mapping(void)
{
	struct latent_text_batch *batch = make_mappings(NOP_TO_JUMP, 0);

	start_supervisor();
	CHECK_EQ(latent_text_commit(batch), 0);
	CHECK_EQ(opened, MAPPINGS);
	CHECK_EQ(closed, MAPPINGS);
}

static void no_memory_to_queue(void)
{
	struct code *code = make_code(NOP_TO_JUMP, 1000, SITE_ROOM, false);
	struct latent_text_batch *batch = make_batch(NULL, 0);

	forbid(SYS_mremap);
	for (size_t i = 0; i < code->count; i++)
		queue_site(batch, &code->sites[i], 0);
	CHECK_EQ(latent_text_commit(batch), -ENOMEM);
	check_code(code);
}

int main(void)
{
	RUN(falling_back_hides_any_one_failure);
	RUN(mprotect_alone);
	RUN(no_hold_beside_a_real_time_thread);
	RUN(breakpoints_alone);
	RUN(proc_mem_alone);
	RUN(remap_alone);
	RUN(permissions_change_once_for_each_mapping);
	RUN(no_memory_to_queue);
	return 0;
}
