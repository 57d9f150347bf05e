#include "cli/attach/tracee.h"

#include <errno.h>
#include <linux/rseq.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/attach/code.h"
#include "cli/attach/rest.h"
#include "cli/attach/restart.h"
#include "cli/attach/resume.h"
#include "cli/base/clock.h"
#include "cli/base/procfs.h"
#include "common/signals.h"

/* A thread in an uninterruptible sleep stops only when that ends. */
#define STOP_TIMEOUT_NS NSEC_PER_SEC
#define SEIZE_TIMEOUT_S 2
#define STARVED_NS (60 * NSEC_PER_SEC) /* how long one may have to wait for a CPU */

/* About what the frame of a signal takes, for which any stack should have room. */
#define MODEST_FRAME (CPU_MAX_HOME + 2048)
#define STAT_STACK_START 28

#define GET_RSEQ_CONFIGURATION 0x420f /* Linux 5.13 */

/* Threads that were asked to stop, and had not when their time was up. */
static ARRAY(struct latecomer {
	struct tracee tracee;
	const struct remote *remote;
}) latecomers;

static bool only_waits(long syscall)
{
	switch (syscall) {
#ifdef SYS_poll /* newer CPUs have none of these */
	case SYS_epoll_wait:
	case SYS_pause:
	case SYS_poll:
	case SYS_select:
#endif
	case SYS_accept:
	case SYS_accept4:
	case SYS_clock_nanosleep:
	case SYS_epoll_pwait:
	case SYS_epoll_pwait2:
	case SYS_futex:
	case SYS_nanosleep:
	case SYS_ppoll:
	case SYS_pselect6:
	case SYS_read:
	case SYS_readv:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_restart_syscall:
	case SYS_rt_sigsuspend:
	case SYS_rt_sigtimedwait:
	case SYS_wait4:
	case SYS_waitid:
		return true;
	default:
		return false;
	}
}

bool tracee_has_new_filter(const struct remote *remote, int tid)
{
	long judged = remote->code.use->filters_judged;

	return judged && proc_filters(tid) >= judged;
}

enum activity tracee_activity(const struct remote *remote, int tid, struct proc_syscall *call)
{
	if (!proc_syscall(tid, call)) {
		call->number = -1;
		return ACTIVITY_RUNNING;
	}
	if (is_uninterruptible(remote, call))
		return ACTIVITY_FRAGILE;
	if (resume_holds(remote, call))
		return ACTIVITY_IDLE;
	if (timeout_of(remote, call) != NO_TIMEOUT)
		return ACTIVITY_TIMED;
	if (is_transfer(call))
		return ACTIVITY_TRANSFER;
	return only_waits(call->number) ? ACTIVITY_IDLE : ACTIVITY_BLOCKED;
}

/*
 * As waitpid() with WNOHANG, but a stop is only looked at. The kernel forgets the signal of a stop
 * that has been collected, and it would be lost if this process were killed before passing it on.
 */
static int peek_at_stop(int tid)
{
	siginfo_t info = { 0 };

	if (waitid(P_PID, (id_t)tid, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL))
		return -ESRCH;
	if (!info.si_pid)
		return 0;
	if (info.si_code == CLD_TRAPPED)
		return W_STOPCODE(info.si_status);
	waitpid(tid, NULL, WNOHANG | __WALL);
	return -ESRCH;
}

int tracee_wait(int tid, uint64_t timeout_ns)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + timeout_ns;
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	for (;;) {
		int status = peek_at_stop(tid);

		if (status)
			return status;
		if (clock_ns(CLOCK_MONOTONIC) > deadline)
			return -ETIMEDOUT;
		sigtimedwait(&child, NULL, &(struct timespec){ .tv_nsec = 10 * NSEC_PER_MSEC });
	}
}

/*
 * Seizing waits for an exec to finish, and an exec waits for the tracer to reap the threads that it
 * has seized before. The alarm ends that deadlock, by ending the errand.
 */
static int seize(int tid)
{
	int error;

	alarm(SEIZE_TIMEOUT_S);
	error = ptrace(PTRACE_SEIZE, tid, NULL, PTRACE_O_TRACESYSGOOD) ? errno : 0;
	alarm(0);
	return error;
}

/* False if it has yet to stop. */
static bool see_off(struct latecomer *late, uint64_t timeout_ns)
{
	int status = tracee_wait(late->tracee.tid, timeout_ns);

	if (status >= 0 && tracee_note_stop(&late->tracee, status)) {
		tracee_mend(&late->tracee, late->remote);
		tracee_release(&late->tracee);
	}
	return status != -ETIMEDOUT;
}

/* Thread @wanted is about to be awaited again. */
static void see_off_stopped(int wanted)
{
	for (size_t i = latecomers.count; i--;)
		if (see_off(&latecomers.items[i], 0) || latecomers.items[i].tracee.tid == wanted)
			latecomers.items[i] = latecomers.items[--latecomers.count];
}

void tracee_await_latecomers(void)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + STARVED_NS;

	array_for_each(late, &latecomers)
		while (!see_off(late, STOP_TIMEOUT_NS) && proc_state(late->tracee.tid) != 'D' &&
		       clock_ns(CLOCK_MONOTONIC) < deadline)
			;
	array_free(&latecomers);
}

int tracee_interrupt(struct tracee *tracee, const struct remote *remote, int tid)
{
	int error;

	see_off_stopped(tid);
	*tracee = (struct tracee){ .tid = tid };
	if (syscall(SYS_tgkill, remote->pid, tid, 0) && errno == ESRCH)
		return -ESRCH;
	if (!resume_prepare(tracee, remote))
		return -EAGAIN;
	error = seize(tid);
	if (error) {
		int state = proc_state(tid);

		if (error != EPERM || !state || state == 'Z' || state == 'X')
			return -ESRCH;
		/* It may be one of ours that has yet to stop, or another latent's for a moment. */
		if (proc_status_number(tid, "TracerPid") != getpid())
			return -EREFUSED;
	}
	cpu_before_stop(tid);
	return ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) ? -ESRCH : 0;
}

int signal_of(int status)
{
	return status >> 16 || WSTOPSIG(status) == SYSCALL_STOP ? 0 : WSTOPSIG(status);
}

bool tracee_note_stop(struct tracee *tracee, int status)
{
	tracee->signal = signal_of(status);
	tracee->job_stopped = status >> 16 && WSTOPSIG(status) != SIGTRAP;
	tracee->held = registers_get(tracee->tid, &tracee->registers);
	return tracee->held;
}

int tracee_await_unmended(struct tracee *tracee)
{
	int status = tracee_wait(tracee->tid, STOP_TIMEOUT_NS);

	if (status < 0)
		return status == -ETIMEDOUT ? -EAGAIN : status;
	return tracee_note_stop(tracee, status) ? 0 : -ESRCH;
}

void tracee_mend(struct tracee *tracee, const struct remote *remote)
{
	struct registers stopped = tracee->registers;

	/* First what is quick, in case this process is killed. The rest must see the EINTR. */
	registers_hide_interruption(tracee->tid, &stopped);
	if (cpu_has_shadow_stack(tracee->tid) || !resume_arrange(tracee, remote))
		tracee->registers = stopped;
}

/*
 * The kernel stops a thread before it hands it the signal of a fault. The handler would be given
 * the registers that the thread has when it goes on, and not those with which it faulted.
 */
static bool has_faulted(int tid)
{
	struct {
		uint64_t first;
		uint32_t flags, count;
	} range = { .count = 1 };
	siginfo_t info;

	for (; ptrace(PTRACE_PEEKSIGINFO, tid, &range, &info) > 0; range.first++)
		if (SIGNAL_BIT(info.si_signo) & FAULT_SIGNALS && info.si_code > 0)
			return true;
	return false;
}

int tracee_await(struct tracee *tracee, const struct remote *remote)
{
	int error = tracee_await_unmended(tracee);

	if (error == -EAGAIN)
		array_push(&latecomers, (struct latecomer){ *tracee, remote });
	if (error)
		return error;
	tracee_mend(tracee, remote);
	/* If a signal came first, or the process is being stopped, it shall have its way. */
	if (tracee->signal || tracee->job_stopped || has_faulted(tracee->tid))
		error = -EAGAIN;
	if (error)
		tracee_release(tracee);
	return error;
}

int tracee_stop(struct tracee *tracee, const struct remote *remote, int tid)
{
	return tracee_interrupt(tracee, remote, tid) ?: tracee_await(tracee, remote);
}

void tracee_release(struct tracee *tracee)
{
	if (tracee->held)
		ptrace(PTRACE_DETACH, tracee->tid, NULL, (long)tracee->signal);
	tracee->held = false;
}

/* libc puts a thread's own data at the top of its stack, except for the first thread's. */
static bool is_own_stack(const struct tracee *tracee, const struct remote *remote, uint64_t address)
{
	const struct remote_mapping *mapping = remote_mapping_at(remote, address);

	return mapping &&
	       (mapping == remote_mapping_at(remote, cpu_thread_pointer(tracee->tid)) ||
	        mapping ==
	                remote_mapping_at(remote, proc_stat_number(tracee->tid, STAT_STACK_START)));
}

/* A coroutine's stack may end anywhere, with no guard. Go's leave less than a kilobyte. */
bool tracee_has_stack(const struct tracee *tracee, const struct remote *remote, uint64_t address,
                      size_t size)
{
	return remote_is_stack(remote, address, size) &&
	       ((size <= MODEST_FRAME && !remote->has_go) ||
	        is_own_stack(tracee, remote, registers_sp(&tracee->registers)));
}

/* The kernel would do so, but it will see only the address that the thread is borrowed to. */
void tracee_leave_sequence(struct tracee *tracee, const struct remote *remote)
{
	struct {
		uint64_t area;
		uint32_t size, signature, flags, padding;
	} configuration = { 0 };
	struct registers *registers = &tracee->registers;
	struct rseq_cs sequence;
	uint64_t address;

	if (ptrace(GET_RSEQ_CONFIGURATION, tracee->tid, sizeof(configuration), &configuration) >
	            0 &&
	    configuration.area &&
	    remote_read(remote, configuration.area + offsetof(struct rseq, rseq_cs), &address,
	                sizeof(address)) &&
	    address && remote_read(remote, address, &sequence, sizeof(sequence)) &&
	    registers_pc(registers) - sequence.start_ip < sequence.post_commit_offset)
		registers_move(registers, sequence.abort_ip, registers_sp(registers));
}

void tracee_leave_nops(struct tracee *tracee, const struct remote *remote)
{
	struct registers *registers = &tracee->registers;

	registers_move(registers, cpu_skip_nops(remote, registers_pc(registers)),
	               registers_sp(registers));
}
