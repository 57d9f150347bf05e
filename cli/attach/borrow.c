#include "cli/attach/borrow.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "abi/borrow.h"
#include "cli/attach/obstacle.h"
#include "cli/base/clock.h"
#include "cli/base/message.h"
#include "common/signals.h"

#define CALL_TIMEOUT_NS (10 * NSEC_PER_SEC)
#define RETRY_NS (5 * NSEC_PER_SEC)
#define POLL_US 40
#define MAX_REFUSALS 200
#define CALL_STACK 1024         /* more than a called function uses before it has changed stacks */
#define MASK_UNSAVED UINT64_MAX /* no thread blocks SIGKILL */
#define SYSCALL_STOP (SIGTRAP | 0x80)

struct loan {
	const struct remote *remote;
	const struct remote_call *call;
	struct tracee *tracee;
	uint64_t frame;
	uint64_t reply;
	uint32_t ticket;
	bool in_syscall;
};

/*
 * Writing through /proc goes into a guard page as readily as into a stack.
 * This way of reading does not.
 */
static bool has_stack(const struct loan *loan)
{
	char bytes[CALL_STACK];
	struct iovec ours = { bytes, sizeof(bytes) };
	struct iovec theirs = { (void *)(loan->frame - sizeof(bytes)), sizeof(bytes) };
	ssize_t size;

	/* The first thread's stack grows when it is read like this. */
	if (!remote_read(loan->remote, loan->frame - sizeof(bytes), bytes, 1))
		return false;
	size = process_vm_readv(loan->tracee->tid, &ours, 1, &theirs, 1, 0);
	return size == sizeof(bytes) || (size < 0 && errno != EFAULT);
}

static bool send_off(struct loan *loan)
{
	const struct remote_call *call = loan->call;
	struct {
		struct borrow_frame frame;
		uint64_t home[CPU_MAX_HOME / sizeof(uint64_t)];
	} stack = { .frame = { .block = ~(FAULT_SIGNALS | SETID_SIGNAL),
		               .mask = MASK_UNSAVED,
		               .function = call->function,
		               .reply = loan->reply,
		               .ticket = loan->ticket } };
	struct registers registers;
	size_t size;

	tracee_leave_sequence(loan->tracee, loan->remote);
	/* Sites may be patched while the thread is still on its way home. */
	tracee_leave_nops(loan->tracee, loan->remote);
	registers = loan->tracee->registers;
	size = sizeof(stack.frame) + cpu_home(&registers, stack.home);
	if (size == sizeof(stack.frame))
		return false;
	loan->frame = align_down(registers_sp(&registers) - cpu_red_zone - size, 16);
	memcpy(stack.frame.arguments, call->arguments, sizeof(call->arguments));
	if (call->text) {
		strncpy(stack.frame.text, call->text, sizeof(stack.frame.text) - 1);
		stack.frame.arguments[0] = loan->frame + BORROW_TEXT;
	}
	registers_leave_syscall(&registers);
	registers_move(&registers, call->entry, loan->frame);
	/* Writing fails after an exec, so the addresses are never used in another program. */
	return has_stack(loan) && remote_write(loan->remote, loan->frame, &stack, size) &&
	       registers_set(loan->tracee->tid, &registers);
}

enum progress {
	UNDER_WAY,
	MEMFD_SERVED,
	RETURNED, /* and the thread is at the end of the system call that says so */
};

static enum progress at_syscall(const struct loan *loan, long *number, bool *last)
{
	struct __ptrace_syscall_info info = { 0 };
	int tid = loan->tracee->tid;

	ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), &info);
	if (info.op == PTRACE_SYSCALL_INFO_ENTRY) {
		*number = (long)info.entry.nr;
		*last = *number == SYS_rt_sigprocmask &&
		        info.entry.args[1] == loan->frame + BORROW_MASK;
		return UNDER_WAY;
	}
	if (*number != SYS_memfd_create || info.exit.is_error || !loan->call->memfd)
		return *last ? RETURNED : UNDER_WAY;
	loan->call->memfd(loan->call->data, tid, (int)info.exit.rval, loan->frame + BORROW_TEXT);
	return MEMFD_SERVED;
}

static bool has_replied(const struct loan *loan, int *result)
{
	uint64_t reply;

	if (!remote_read(loan->remote, loan->reply, &reply, sizeof(reply)))
		reply = (uint64_t)loan->ticket << 32 | (uint32_t)-ESRCH;
	if (reply >> 32 == loan->ticket)
		*result = (int32_t)reply;
	return reply >> 32 == loan->ticket;
}

static int await_reply(const struct loan *loan)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + CALL_TIMEOUT_NS;
	int result = -ETIMEDOUT;

	tracee_release(loan->tracee);
	do
		usleep(POLL_US);
	while (!has_replied(loan, &result) && clock_ns(CLOCK_MONOTONIC) < deadline);
	return result;
}

/* MASK_UNSAVED until the thread has blocked signals. */
static uint64_t saved_mask(const struct loan *loan)
{
	uint64_t mask = MASK_UNSAVED;

	remote_read(loan->remote, loan->frame + BORROW_MASK, &mask, sizeof(mask));
	return mask;
}

static void unblock_signals(const struct loan *loan)
{
	uint64_t mask = saved_mask(loan);

	if (mask != MASK_UNSAVED)
		ptrace(PTRACE_SETSIGMASK, loan->tracee->tid, sizeof(mask), &mask);
}

/* The signal that a thread with this wait status is about to get, or 0. */
static long signal_of(int status)
{
	return status >> 16 || WSTOPSIG(status) == SYSCALL_STOP ? 0 : WSTOPSIG(status);
}

/* Lets the thread run until it stops by itself, or has replied and is stopped. */
static int run_to_stop(const struct loan *loan, long pass)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + CALL_TIMEOUT_NS;
	int tid = loan->tracee->tid, status, result;

	ptrace(PTRACE_CONT, tid, NULL, pass);
	do {
		usleep(POLL_US);
		status = tracee_wait(tid, 0);
		if (status == -ETIMEDOUT && has_replied(loan, &result)) {
			ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
			return tracee_wait(tid, CALL_TIMEOUT_NS);
		}
	} while (status == -ETIMEDOUT && clock_ns(CLOCK_MONOTONIC) < deadline);
	return status;
}

/*
 * Does what watch() does in two stops, not two for each system call. A signal that has been waiting
 * stops the thread on its way home, before any handler runs.
 */
static int shadow(const struct loan *loan)
{
	uint64_t entry_size = (uint64_t)(borrow_entry_end - borrow_entry);
	int tid = loan->tracee->tid, result = -EAGAIN;
	struct registers now;
	long pass = 0;

	do {
		int status = run_to_stop(loan, pass);

		if (status < 0)
			return status;
		pass = signal_of(status);
		if (!registers_get(tid, &now))
			return -ESRCH;
	} while (!has_replied(loan, &result) && saved_mask(loan) != MASK_UNSAVED);

	if (registers_pc(&now) - loan->call->entry < entry_size) {
		unblock_signals(loan);
		registers_set(tid, &loan->tracee->registers);
	} else {
		registers_hide_interruption(tid, &now);
	}
	ptrace(PTRACE_DETACH, tid, NULL, pass);
	return result;
}

static int see_home(const struct loan *loan)
{
	return loan->in_syscall ? shadow(loan) : await_reply(loan);
}

/*
 * This process may be killed between any two requests. Until the last, the thread still finds its
 * own way home. By then its signals are unblocked, and the interrupt has made sure that the kernel
 * looks for a call to restart.
 */
static void take_over(const struct loan *loan)
{
	unblock_signals(loan);
	ptrace(PTRACE_INTERRUPT, loan->tracee->tid, NULL, NULL);
	registers_resume_syscall(loan->tracee->tid, &loan->tracee->registers);
}

/*
 * A thread that goes home by itself restarts its system call even if a signal's handler has run
 * meanwhile, and so could sleep through it. Putting the registers back at a stop like the first
 * leaves that choice to the kernel.
 */
static int watch(const struct loan *loan, bool *kept)
{
	int tid = loan->tracee->tid, result = -EAGAIN, status;
	enum progress progress = UNDER_WAY;
	long number = -1, pass = 0;
	bool last = false;

	for (;;) {
		ptrace(progress == RETURNED ? PTRACE_CONT : PTRACE_SYSCALL, tid, NULL, pass);
		status = tracee_wait(tid, CALL_TIMEOUT_NS);
		if (status < 0)
			return status;
		pass = signal_of(status);
		if (progress == RETURNED || (number < 0 && WSTOPSIG(status) != SYSCALL_STOP))
			break;
		if (WSTOPSIG(status) == SYSCALL_STOP)
			progress = at_syscall(loan, &number, &last);
		if (progress == MEMFD_SERVED && loan->reply)
			return see_home(loan);
		if (progress == RETURNED)
			take_over(loan);
	}
	if (progress == RETURNED &&
	    !remote_read(loan->remote, loan->frame + BORROW_RESULT, &result, sizeof(result)))
		result = -ESRCH;
	registers_set(tid, &loan->tracee->registers);
	*kept = !pass;
	if (pass)
		ptrace(PTRACE_DETACH, tid, NULL, pass);
	return result;
}

/* With a place for the reply, the thread is let go as soon as it needs nothing more. */
static int lend(struct loan *loan, bool *kept)
{
	uint64_t none = 0;

	*kept = (loan->reply && !remote_write(loan->remote, loan->reply, &none, sizeof(none))) ||
	        !send_off(loan);
	if (*kept)
		return remote_is_there(loan->remote) ? -EAGAIN : -ESRCH;
	return loan->reply && !loan->call->memfd ? see_home(loan) : watch(loan, kept);
}

int borrow_watched(const struct remote *remote, struct tracee *tracee,
                   const struct remote_call *call, bool *kept)
{
	return lend(&(struct loan){ .remote = remote, .call = call, .tracee = tracee }, kept);
}

id_array borrow_candidates(const struct remote *remote)
{
	id_array threads = remote_threads(remote), by_activity[ACTIVITY_TRANSFER + 1] = { 0 };
	struct registers unused;

	array_for_each(tid, &threads) {
		enum activity activity = tracee_activity(*tid, &unused);

		array_push(&by_activity[activity], *tid);
	}
	threads.count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(by_activity); i++) {
		array_for_each(tid, &by_activity[i])
			if (i != ACTIVITY_TRANSFER)
				array_push(&threads, *tid);
		array_free(&by_activity[i]);
	}
	return threads;
}

/* Commands that run at once each lock a place of their own. Returns 0 if there is none left. */
static uint64_t claim_reply(const struct remote *remote)
{
	for (int i = 0; i < CONTROL_REPLIES; i++) {
		int slot = (getppid() + i) % CONTROL_REPLIES;
		struct flock byte = { .l_type = F_WRLCK, .l_start = slot, .l_len = 1 };

		if (!fcntl(remote->memory, F_OFD_SETLK, &byte))
			return remote->control_address + offsetof(struct control, replies) +
			       (size_t)slot * sizeof(uint64_t);
	}
	return 0;
}

static int borrow_thread(const struct remote *remote, int tid, const struct remote_call *call)
{
	static uint32_t loans;
	uint32_t self = (uint32_t)getpid();
	struct tracee tracee;
	struct loan loan = {
		.remote = remote, .call = call, .tracee = &tracee, .ticket = self << 12 ^ ++loans
	};
	uint64_t reply = claim_reply(remote);
	int result = tracee_stop(&tracee, remote, tid);
	bool kept;

	if (result)
		return result;
	loan.in_syscall = tracee.registers.syscall >= 0;
	if (!loan.in_syscall || cpu_restarts_from_any_stop)
		loan.reply = reply;
	result = lend(&loan, &kept);
	if (kept)
		tracee_release(&tracee);
	return result;
}

int borrow_any(const struct remote *remote, const struct remote_call *call)
{
	static int last; /* the thread that served last time */
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + RETRY_NS;
	struct registers unused;
	int result = -EAGAIN;

	for (size_t turn = 0, refusals = 0; remote_is_there(remote); turn++) {
		if (turn || !last || tracee_activity(last, &unused) == ACTIVITY_TRANSFER) {
			id_array threads = borrow_candidates(remote);

			last = threads.count ? threads.items[turn / 4 % threads.count] : 0;
			array_free(&threads);
		}
		result = last ? borrow_thread(remote, last, call) : -EAGAIN;
		if (result != -EAGAIN && result != -ESRCH &&
		    (result != -EREFUSED || ++refusals > MAX_REFUSALS))
			return result;
		if (clock_ns(CLOCK_MONOTONIC) > deadline)
			return -EAGAIN;
		usleep(4 * POLL_US);
	}
	return -ESRCH;
}

void borrow_explain(const struct remote *remote, int error, const char *doing)
{
	const char *why = strerror(-error);

	if (error == -EREFUSED) {
		obstacle_explain(remote->view);
		return;
	}
	if (error == -ESRCH || !remote_is_there(remote))
		why = "it has ended, or has started another program";
	else if (error == -EAGAIN)
		why = "for some seconds no thread of it could be borrowed safely\nTry again when it is neither stopped nor blocked in a write.";
	else if (error == -ETIMEDOUT)
		why = "the thread that was borrowed has not come back yet; it will by itself";
	else if (error == -ECHILD)
		why = "the process that does the ptrace work was killed";
	else if (error == -EPERM || error == -ENOSYS)
		why = "its sandbox refuses a system call that this takes\nStart it under `latent record` instead.";
	print_error("cannot %s process %d: %s", doing, remote->pid, why);
}
