#include "cli/attach/borrow.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/attach/choose.h"
#include "cli/attach/code.h"
#include "cli/attach/obstacle.h"
#include "cli/attach/resume.h"
#include "cli/base/clock.h"
#include "cli/base/message.h"
#include "common/signals.h"

#define CALL_TIMEOUT_NS (10 * NSEC_PER_SEC)
#define POLL_US 40
#define CALL_STACK 1024 /* more than a called function uses before it has changed stacks */

/* PTRACE_GET_SYSCALL_INFO, which older headers lack. */
#define GET_SYSCALL_INFO 0x420e
#define SYSCALL_ENTRY 1
#define EOLDKERNEL ENOPKG

struct syscall_info {
	uint8_t op;
	uint32_t arch;
	uint64_t pc, sp;
	int64_t value; /* the call's number at its entry, and its result at its exit */
	uint64_t arguments[6];
};

struct loan {
	const struct remote *remote;
	const struct remote_call *call;
	struct tracee *tracee;
	uint64_t frame;
	uint64_t reply;
	uint32_t ticket;
	uint64_t code;
	uint64_t mask; /* the thread's own */
	uint64_t home[CPU_MAX_HOME / sizeof(uint64_t)];
	size_t home_size;
	long *words; /* unless NULL, gets the first word of the text afterwards */
};

static bool write_frame(struct loan *loan, uint64_t block)
{
	const struct remote_call *call = loan->call;
	struct borrow_frame frame = { .block = block,
		                      .mask = loan->mask,
		                      .function = call->function,
		                      .reply = loan->reply,
		                      .ticket = loan->ticket };

	memcpy(frame.arguments, call->arguments, sizeof(call->arguments));
	if (call->text) {
		memcpy(frame.text, call->text,
		       call->text_size ?: strnlen(call->text, sizeof(frame.text) - 1));
		frame.arguments[0] = loan->frame + BORROW_TEXT;
	}
	/* Writing fails after an exec, so the addresses are never used in another program. */
	return tracee_has_stack(loan->tracee, loan->remote, loan->frame - CALL_STACK, CALL_STACK) &&
	       remote_write(loan->remote, loan->frame, &frame, sizeof(frame)) &&
	       remote_write(loan->remote, loan->frame + BORROW_HOME, loan->home, loan->home_size);
}

static void set_mask(const struct loan *loan, uint64_t mask)
{
	ptrace(PTRACE_SETSIGMASK, loan->tracee->tid, sizeof(mask), &mask);
}

/* Signals are blocked from here on, or a fast timer would always get in before the first step. */
static bool send_off(struct loan *loan)
{
	const uint64_t block = ~(FAULT_SIGNALS | SETID_SIGNAL);
	struct tracee *tracee = loan->tracee;
	struct registers registers;

	tracee_leave_sequence(tracee, loan->remote);
	/* Sites may be patched while the thread is still on its way home. */
	tracee_leave_nops(tracee, loan->remote);
	registers = tracee->registers;
	loan->home_size = cpu_home(&registers, loan->home);
	loan->frame = align_down(
		registers_sp(&registers) - cpu_red_zone - BORROW_HOME - loan->home_size, 16);
	registers_leave_syscall(&registers);
	registers_move(&registers, loan->code, loan->frame);
	if (!loan->home_size ||
	    ptrace(PTRACE_GETSIGMASK, tracee->tid, sizeof(loan->mask), &loan->mask) ||
	    !write_frame(loan, block) || !registers_set(tracee->tid, &registers))
		return false;
	set_mask(loan, (loan->mask | block) & ~SETID_SIGNAL);
	return true;
}

enum loan_state {
	UNDER_WAY,
	SERVED,
	RETURNED, /* and the thread is at the end of the system call that says so */
};

/* The call returns at once, since the lock's word never has this value, and to another place. */
static void give_up(const struct loan *loan)
{
	struct registers registers;

	if (!registers_get(loan->tracee->tid, &registers))
		return;
	registers_set_argument(&registers, 2, UINT32_MAX);
	registers_move(&registers, loan->call->give_up, registers_sp(&registers));
	registers_set(loan->tracee->tid, &registers);
}

/* The descriptor that the system call has made for the tracer to use, or -1. */
static int descriptor_made(const struct loan *loan, const struct syscall_info *entry,
                           int64_t result)
{
	int pair[2] = { -1, -1 };

	if (entry->value == SYS_memfd_create)
		return (int)result;
	if (entry->value == SYS_socketpair && !result)
		remote_read(loan->remote, entry->arguments[3], pair, sizeof(pair));
	return pair[1];
}

/* @entry keeps what was seen at the call's entry until its exit. */
static enum loan_state at_syscall(const struct loan *loan, struct syscall_info *entry)
{
	const struct remote_call *call = loan->call;
	struct syscall_info info = { 0 };
	int tid = loan->tracee->tid, fd;

	ptrace(GET_SYSCALL_INFO, tid, sizeof(info), &info);
	if (info.op == SYSCALL_ENTRY) {
		*entry = info;
		if (call->give_up && info.value == SYS_futex &&
		    (int)info.arguments[1] == FUTEX_WAIT_PRIVATE)
			give_up(loan);
		return UNDER_WAY;
	}
	if (entry->value == SYS_rt_sigprocmask && entry->arguments[1] == loan->frame + BORROW_MASK)
		return RETURNED;
	fd = call->serve ? descriptor_made(loan, entry, info.value) : -1;
	if (fd < 0)
		return UNDER_WAY;
	call->serve(call->data, tid, fd, loan->frame + BORROW_TEXT);
	return SERVED;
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
			resume_prepare(loan->tracee, loan->remote);
			ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
			return tracee_wait(tid, CALL_TIMEOUT_NS);
		}
	} while (status == -ETIMEDOUT && clock_ns(CLOCK_MONOTONIC) < deadline);
	return status;
}

/* Whether the thread has yet to get home, or is there and has yet to restart its system call. */
static bool is_going_home(const struct loan *loan, const struct registers *now)
{
	uint64_t home[ARRAY_SIZE(loan->home)];

	if (registers_pc(now) - loan->code < code_label(0, borrow_resume))
		return registers_sp(now) - loan->frame < BORROW_HOME + loan->home_size;
	return now->syscall < 0 && cpu_home(now, home) == loan->home_size &&
	       !memcmp(home, loan->home, loan->home_size);
}

/*
 * Does what watch() does in two stops, not two for each system call. A signal that has been waiting
 * stops the thread on its way home, before any handler runs.
 */
static int shadow(const struct loan *loan)
{
	struct tracee *tracee = loan->tracee;
	struct registers before = tracee->registers;
	int result = -EAGAIN;

	tracee->sleep = (struct proc_sleep){ 0 };
	do {
		int status = run_to_stop(loan, tracee->signal);

		tracee->held = false;
		if (status < 0)
			return status;
		if (!tracee_note_stop(tracee, status))
			return -ESRCH;
	} while (!has_replied(loan, &result));

	if (is_going_home(loan, &tracee->registers)) {
		set_mask(loan, loan->mask);
		tracee->registers = before;
		registers_set(tracee->tid, &before);
		resume_arrange(tracee, loan->remote);
	} else {
		tracee_mend(tracee, loan->remote);
	}
	tracee_release(tracee);
	return result;
}

static int see_home(const struct loan *loan)
{
	return loan->tracee->registers.syscall >= 0 ? shadow(loan) : await_reply(loan);
}

/*
 * This process may be killed between any two requests. Until the last, the thread still finds its
 * own way home. By then its signals are unblocked, and the interrupt has made sure that the kernel
 * looks for a call to restart.
 */
static void take_over(const struct loan *loan)
{
	set_mask(loan, loan->mask);
	ptrace(PTRACE_INTERRUPT, loan->tracee->tid, NULL, NULL);
	registers_resume_syscall(loan->tracee->tid, &loan->tracee->registers);
}

/*
 * A thread that goes home by itself restarts its system call even if a signal's handler has run
 * meanwhile, and so could sleep through it. Putting the registers back at a stop like the first
 * leaves that choice to the kernel.
 */
static int watch(const struct loan *loan)
{
	struct tracee *tracee = loan->tracee;
	enum loan_state progress = UNDER_WAY;
	struct syscall_info entry = { .value = -1 };
	int result;

	for (;;) {
		int status;

		ptrace(progress == RETURNED ? PTRACE_CONT : PTRACE_SYSCALL, tracee->tid, NULL,
		       (long)tracee->signal);
		status = tracee_wait(tracee->tid, CALL_TIMEOUT_NS);
		tracee->held = status >= 0;
		if (status < 0)
			return status;
		tracee->signal = signal_of(status);
		if (progress == RETURNED)
			break;
		if (WSTOPSIG(status) == SYSCALL_STOP)
			progress = at_syscall(loan, &entry);
		if (progress == SERVED && loan->reply)
			return see_home(loan);
		if (progress == RETURNED)
			take_over(loan);
	}
	if (!remote_read(loan->remote, loan->frame + BORROW_RESULT, &result, sizeof(result)))
		result = -ESRCH;
	if (loan->words)
		remote_read(loan->remote, loan->frame + BORROW_TEXT, loan->words,
		            sizeof(*loan->words));
	registers_set(tracee->tid, &tracee->registers);
	/* A time limit has run on meanwhile. */
	resume_arrange(tracee, loan->remote);
	if (tracee->signal)
		tracee_release(tracee);
	return result;
}

static bool can_watch(int tid)
{
	static bool can;

	can = can || ptrace(GET_SYSCALL_INFO, tid, 0UL, NULL) >= 0 || errno != EIO;
	return can;
}

/* With a place for the reply, the thread is let go as soon as it needs nothing more. */
static int lend(struct loan *loan)
{
	const struct remote_call *call = loan->call;
	bool watched = !loan->reply || call->serve;
	uint64_t none = 0;

	if (watched && !can_watch(loan->tracee->tid))
		return -EOLDKERNEL;
	if (cpu_has_shadow_stack(loan->tracee->tid))
		return -ESHADOW;
	if (tracee_has_new_filter(loan->remote, loan->tracee->tid))
		return -ENEWFILTER;
	loan->code = code_get(loan->remote, loan->tracee->tid);
	if (!loan->code)
		return remote_is_there(loan->remote) ? -ENOSPC : -ESRCH;
	if ((loan->reply && !remote_write(loan->remote, loan->reply, &none, sizeof(none))) ||
	    !send_off(loan))
		return remote_is_there(loan->remote) ? -EAGAIN : -ESRCH;
	return watched ? watch(loan) : see_home(loan);
}

int borrow_watched(const struct remote *remote, struct tracee *tracee,
                   const struct remote_call *call)
{
	return lend(&(struct loan){ .remote = remote, .call = call, .tracee = tracee });
}

int borrow_system_call(const struct remote *remote, struct tracee *tracee,
                       long words[BORROW_SYSCALL_WORDS])
{
	struct remote_call call = {
		.function = code_label(code_get(remote, tracee->tid), (const void *)borrow_syscall),
		.text = (const char *)words,
		.text_size = BORROW_SYSCALL_WORDS * sizeof(*words),
	};
	struct loan loan = { .remote = remote, .call = &call, .tracee = tracee, .words = words };
	int result = tracee->held ? lend(&loan) : -EAGAIN;

	/* The function's result is the low half of the call's. */
	return result == (int)*words && (unsigned long)*words < -4095UL ? 0 : min(result, -1);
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

static int borrow_thread(const struct remote *remote, int tid, void *call)
{
	static uint32_t loans;
	uint32_t self = (uint32_t)getpid();
	struct tracee tracee;
	struct loan loan = {
		.remote = remote, .call = call, .tracee = &tracee, .ticket = self << 12 ^ ++loans
	};
	/* A thread that goes home by itself needs code that stays. */
	uint64_t reply = remote->code.runtime ? claim_reply(remote) : loan.call->reply;
	int result = tracee_stop(&tracee, remote, tid);

	if (result)
		return result;
	if ((tracee.registers.syscall < 0 || cpu_restarts_from_any_stop) && !loan.call->give_up)
		loan.reply = reply;
	result = lend(&loan);
	tracee_release(&tracee);
	return result;
}

int borrow_any(const struct remote *remote, const struct remote_call *call)
{
	return choose_thread(remote, borrow_thread, (void *)call);
}

static const char *reason_for(int error)
{
	switch (-error) {
	case EAGAIN:
		return "for some seconds no thread of it could be borrowed safely\nIt may be stopped, stuck in the loader, in fork() or on a disk, or in a system call that a stop would cut. Try again later.";
	case ETIMEDOUT:
		return "the thread that was borrowed has not come back yet; it will by itself";
	case ECHILD:
		return "the process that does the ptrace work was killed";
	case ESHADOW:
		return SHADOW_STACK_REASON;
	case ENEWFILTER:
		return "it has just installed a seccomp filter\nTry again.";
	case EOLDKERNEL:
		return "that takes Linux 5.3 or later\nStart it under `latent record` instead.";
	case ELIBBAD:
		return UNKNOWN_GLIBC_REASON;
	case ENOSPC:
		return "its code could not be written to\nBuild it with `latent cc --link-runtime`.";
	case EACCES:
	case EPERM:
	case ENOSYS:
		return "its sandbox refuses a system call that this takes\nStart it under `latent record` instead.";
	default:
		return strerror(-error);
	}
}

void borrow_explain(const struct remote *remote, int error, const char *doing)
{
	const char *fate = remote_fate(remote);

	if (fate || error == -ESRCH)
		print_error("cannot %s process %d: it %s", doing, remote->pid, fate ?: "is ending");
	else if (error == -EREFUSED)
		obstacle_explain(remote->view);
	else
		print_error("cannot %s process %d: %s", doing, remote->pid, reason_for(error));
}
