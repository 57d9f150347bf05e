#include "cli/attach/sandbox.h"

#include <linux/seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/attach/code.h"
#include "cli/attach/errand.h"
#include "cli/attach/restart.h"
#include "cli/attach/slack.h"
#include "cli/attach/tracee.h"
#include "cli/base/clock.h"
#include "common/seccomp.h"

#define PATIENCE_NS (5 * NSEC_PER_SEC)
#define RETRY_US 1000
#define GET_FILTER 0x420c /* PTRACE_SECCOMP_GET_FILTER */
#define CAP_SYS_ADMIN_BIT (1UL << 21)
#define PROBED EXDEV /* what a probe's own filter answers */

/* clang-format off */
/* What a thread may do because it has been stopped. */
static const struct runtime_syscall stop_syscalls[] = {
	SYSCALL_(ALWAYS, ppoll, 0, 1),
	SYSCALL_(ALWAYS, restart_syscall, 0),
	SYSCALL_(ALWAYS, rt_sigreturn, 0),
};

/* What it can do without: see rest_transfer.c. */
static const struct runtime_syscall remainder_syscalls[] = {
	SYSCALL_(ALWAYS, ioctl, 3, FIONREAD),
	SYSCALL_(ALWAYS, sendmsg, 3, 0, MSG_NOSIGNAL),
};

/* What the loader, dlopen() and a borrowed thread's way home add to the runtime's calls. */
static const struct runtime_syscall borrow_syscalls[] = {
	SYSCALL_(ALWAYS, sigaltstack, 0),
	SYSCALL_(ATTACH, fstat, 3),
	SYSCALL_(ATTACH, futex, 0, FUTEX_WAIT_PRIVATE),
	SYSCALL_(ATTACH, futex, 0, FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME),
	SYSCALL_(ATTACH, memfd_create, 0, MFD_CLOEXEC),
	SYSCALL_(ATTACH, mmap, 0, 0, SYSCALL_RX, SYSCALL_BLANK, UINT64_MAX),
	SYSCALL_(ATTACH, mmap, 0, 0, SYSCALL_RW, SYSCALL_BLANK | MAP_FIXED, UINT64_MAX),
	SYSCALL_(ATTACH, mmap, 0, 0, SYSCALL_RX, MAP_PRIVATE | MAP_FIXED | MAP_DENYWRITE, 3),
	SYSCALL_(ATTACH, mmap, 0, 0, SYSCALL_RW, MAP_PRIVATE | MAP_FIXED | MAP_DENYWRITE, 3),
	SYSCALL_(ATTACH, mprotect, 0, 0, PROT_READ),
	SYSCALL_(ATTACH, pread64, 3),
};
/* clang-format on */

typedef ARRAY(struct sock_fprog) filter_array;

/* Gives the verdict of a thread's filters, or with NULL of this process's own. */
static enum seccomp_verdict judge(const filter_array *filters, const struct runtime_syscall *call);

/* It lies in errand_memory(). */
struct inquiry {
	struct remote *remote;
	unsigned uses;
	const struct runtime_syscall *harmful;
};

/*
 * Makes the call in a child, under one more filter that fails every call. The harsher answer wins,
 * so the call does nothing, and the child ends if the filters that it inherited would have it so.
 */
static enum seccomp_verdict probe(const struct runtime_syscall *call)
{
	static struct sock_filter fail_all[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | PROBED),
	};
	const uint64_t *with = call->arguments;
	int status = -1;
	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_DUMPABLE, 0);
		prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
		if (!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		           &(struct sock_fprog){ ARRAY_SIZE(fail_all), fail_all }))
			syscall(call->number, with[0], with[1], with[2], with[3], with[4], with[5]);
		syscall(SYS_exit_group, errno != PROBED);
	}
	if (child > 0)
		waitpid(child, &status, 0);
	return status ? SECCOMP_HARMS : SECCOMP_ALLOWS;
}

static enum seccomp_verdict judge(const filter_array *filters, const struct runtime_syscall *call)
{
	enum seccomp_verdict worst = filters ? SECCOMP_ALLOWS : probe(call);

	for (size_t i = 0; filters && i < filters->count; i++)
		worst = max(worst, seccomp_judge(filters->items[i].filter, filters->items[i].len,
		                                 call->number, call->arguments));
	return worst;
}

/* The first of the @count @calls with one of the @uses that gets at least that @verdict. */
static const struct runtime_syscall *find_call(const filter_array *filters,
                                               const struct runtime_syscall *calls, size_t count,
                                               unsigned uses, enum seccomp_verdict verdict)
{
	for (size_t i = 0; i < count; i++)
		if (calls[i].use & uses && judge(filters, &calls[i]) >= verdict)
			return &calls[i];
	return NULL;
}

#define find_in(calls, filters, uses, verdict) \
	find_call(filters, calls, ARRAY_SIZE(calls), uses, verdict)

static const struct runtime_syscall *find_harmful(const filter_array *filters, unsigned uses)
{
	/* A probe cannot tell whether a call would have been refused. */
	if (!filters || find_in(runtime_syscalls, filters, uses, SECCOMP_REFUSES))
		uses |= SYSCALL_FALLBACK;
	return find_in(stop_syscalls, filters, uses, SECCOMP_HARMS) ?:
	       find_in(runtime_syscalls, filters, uses, SECCOMP_HARMS) ?:
	       find_in(borrow_syscalls, filters, uses, SECCOMP_HARMS);
}

static bool read_filters(filter_array *filters, int tid)
{
	long length;

	while ((length = ptrace(GET_FILTER, tid, filters->count, NULL)) > 0) {
		struct sock_filter *filter = xcalloc((size_t)length, sizeof(*filter));

		ptrace(GET_FILTER, tid, filters->count, filter);
		array_push(filters, (struct sock_fprog){ (unsigned short)length, filter });
	}
	return errno == ENOENT;
}

/* The thread must go on with the very call that it was in, and no other. */
static void restart_plainly(struct tracee *tracee)
{
	struct proc_syscall call;
	long result;

	if (!registers_get_call(&tracee->registers, &call, &result) ||
	    (result != -ERESTART_RESTARTBLOCK && !is_hidden_interruption(call.number, result)))
		return;
	registers_set_call(&tracee->registers, &call, -ERESTARTNOHAND);
	registers_set(tracee->tid, &tracee->registers);
}

static int inspect_thread(struct inquiry *inquiry, const struct remote *remote, int tid)
{
	filter_array filters = { 0 };
	struct tracee tracee;
	int error = tracee_interrupt(&tracee, remote, tid) ?: tracee_await_unmended(&tracee);

	if (!error && !read_filters(&filters, tid))
		error = -EACCES;
	if (find_in(remainder_syscalls, &filters, SYSCALL_ALWAYS, SECCOMP_REFUSES))
		remote->code.use->is_confined = true;
	if (tracee.held &&
	    (error || find_in(stop_syscalls, &filters, SYSCALL_ALWAYS, SECCOMP_HARMS)))
		restart_plainly(&tracee);
	else if (tracee.held)
		tracee_mend(&tracee, remote);
	tracee_release(&tracee);
	if (!error)
		inquiry->harmful = find_harmful(&filters, inquiry->uses);
	array_for_each(filter, &filters)
		free(filter->filter);
	array_free(&filters);
	return error == -ESRCH ? 0 : error;
}

/* Each thread may have filters of its own. */
static int inspect_threads(struct remote *remote, void *data)
{
	struct inquiry *inquiry = data;
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
	id_array threads = remote_threads(remote);
	int error = 0;

	array_for_each(tid, &threads)
		while (!error && !inquiry->harmful && proc_filters(*tid)) {
			error = inspect_thread(inquiry, remote, *tid);
			if (error != -EAGAIN || clock_ns(CLOCK_MONOTONIC) > deadline)
				break;
			usleep(RETRY_US);
			error = 0;
		}
	array_free(&threads);
	return error;
}

static int read_and_judge(void *data)
{
	struct inquiry *inquiry = data;

	return slack_run(inquiry->remote, inspect_threads, inquiry);
}

static int probe_own(void *data)
{
	struct inquiry *inquiry = data;

	if (find_in(remainder_syscalls, NULL, SYSCALL_ALWAYS, SECCOMP_HARMS))
		inquiry->remote->code.use->is_confined = true;
	inquiry->harmful = find_harmful(NULL, inquiry->uses);
	return 0;
}

/* The kernel shows filters only to an administrator who has none himself. */
static bool may_read_filters(void)
{
	return !proc_filters(getpid()) && proc_status_mask(getpid(), "CapEff") & CAP_SYS_ADMIN_BIT;
}

/*
 * In a container, every process begins with the same filters, and can only add more. Kernels before
 * 5.9 do not count them, but there adding one takes no_new_privs.
 */
static bool has_our_filters(int tid)
{
	static const char *const fields[] = { "Seccomp", "Seccomp_filters" };
	int self = getpid();

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (proc_status_number(tid, fields[i]) != proc_status_number(self, fields[i]))
			return false;
	return proc_is_same_container(tid, self) &&
	       (proc_status_number(self, "Seccomp_filters") ||
	        proc_status_number(tid, "NoNewPrivs") == proc_status_number(self, "NoNewPrivs"));
}

/* Returns 0 with the verdict in @inquiry, or a negative errno if there is none. */
static int inquire(struct inquiry *inquiry)
{
	id_array threads = remote_threads(inquiry->remote);
	bool ours = true;
	long most = 0;

	array_for_each(tid, &threads) {
		long count = proc_filters(*tid);

		most = max(most, count);
		ours = ours && (!count || has_our_filters(*tid) || !proc_state(*tid));
	}
	array_free(&threads);
	inquiry->remote->code.use->filters_judged = most + 1;
	if (!most)
		return 0;
	if (may_read_filters())
		return errand_run(read_and_judge, NULL, inquiry);
	return ours ? errand_run(probe_own, NULL, inquiry) : -EACCES;
}

char *sandbox_obstacle(const struct remote *remote, unsigned uses)
{
	struct inquiry *inquiry = errand_memory(sizeof(*inquiry));
	struct remote copy = *remote; /* the errand's to refresh */
	char *obstacle = NULL;
	int error;

	*inquiry = (struct inquiry){ .remote = &copy, .uses = uses };
	error = inquire(inquiry);
	if (error == -EAGAIN)
		obstacle = xasprintf(
			"process %d has a seccomp filter, on a thread that cannot be stopped safely to read it\n"
			"Try again later. If the filter only returns errors, add --force.",
			remote->pid);
	else if (error)
		obstacle = xasprintf(
			"process %d has a seccomp filter that this command cannot read, and that might kill it\n"
			"Run latent as root, outside any container or sandbox. If the filter only returns errors, add --force.",
			remote->pid);
	else if (inquiry->harmful)
		obstacle = xasprintf(
			"process %d has a seccomp filter that would kill it, or raise SIGSYS, for calling %s()\n"
			"Allow that call, or have the filter return an error (with systemd, SystemCallErrorNumber=EPERM). --force attaches all the same.",
			remote->pid, inquiry->harmful->name);
	errand_memory_free(inquiry, sizeof(*inquiry));
	return obstacle;
}
