#include "cli/attach/resume.h"

#include <string.h>

#include "cli/attach/code.h"
#include "cli/attach/rest.h"
#include "cli/attach/restart.h"
#include "cli/base/clock.h"

/* On the thread's stack, below its red zone. Its way home, the steps and the pieces follow. */
struct resumption {
	struct resume_frame frame;
	/* For the next stop, which may be another command's. */
	struct proc_syscall original;
	uint64_t deadline_ns;
	struct rest_data data;
};

_Static_assert(sizeof(struct resumption) <= BORROW_HOME, "the way home lies there");

/* A call as the program made it, and how far it has got. */
struct cut_call {
	struct proc_syscall call;
	long result;
	uint64_t deadline_ns; /* 0 until it is known */
};

bool resume_holds(const struct remote *remote, const struct proc_syscall *call)
{
	return code_is_label(remote, call->pc - cpu_syscall_size, borrow_resume);
}

bool resume_prepare(struct tracee *tracee, const struct remote *remote)
{
	struct proc_syscall call;

	tracee->sleep = (struct proc_sleep){ 0 };
	if (!proc_syscall(tracee->tid, &call) || resume_holds(remote, &call))
		return true;
	if (timeout_of(remote, &call) != NO_TIMEOUT)
		tracee->sleep = proc_sleep(tracee->tid);
	return !is_uninterruptible(remote, &call);
}

static bool is_interruption(long result)
{
	return result == -EINTR || is_restart(result);
}

/*
 * Turns a stop in borrow_resume() into one in the original call. False if that call is over. Any
 * step but the last can be taken again.
 */
static bool unwrap(struct cut_call *cut, const struct remote *remote)
{
	long moved = max(cut->result, 0L);
	struct resume_step step;
	struct resumption old;

	if (!remote_read(remote, cut->call.sp, &old, sizeof(old)) ||
	    !remote_read(remote, old.frame.step, &step, sizeof(step)) ||
	    !(step.span || moved || is_interruption(cut->result)))
		return false;
	step.tally += (uint32_t)moved;
	if (step.tally_at && !remote_write(remote, step.tally_at, &step.tally, sizeof(step.tally)))
		return false;
	if (step.span)
		moved = 0;
	cut->call = old.original;
	/* After a poll, the call has had the whole limit again. */
	cut->deadline_ns = moved && old.frame.watched.events ? 0 : old.deadline_ns;
	cut->result = old.frame.done + moved ?: -EINTR;
	return true;
}

/* Going to sleep counts a switch, and so does the stop. After more, the wait has only just begun.
 */
static uint64_t wait_began(const struct tracee *tracee)
{
	if (tracee->sleep.since_ns && proc_sleeps(tracee->tid) <= tracee->sleep.count + 1)
		return tracee->sleep.since_ns;
	return clock_ns(CLOCK_MONOTONIC);
}

/* False if the kernel will see to the call, or it has ended by itself. */
static bool is_cut(struct rest *rest, struct cut_call *cut, const struct tracee *tracee,
                   const struct remote *remote)
{
	uint64_t timeout;

	*rest = (struct rest){ .call = cut->call };
	if (cut->result > 0 ? !rest_of_transfer(rest, remote, cut->result)
	                    : !timeout_runs(remote, &cut->call, cut->result))
		return false;
	timeout = cut->deadline_ns ? NO_TIMEOUT : timeout_of(remote, &cut->call);
	if (timeout != NO_TIMEOUT)
		cut->deadline_ns = wait_began(tracee) + timeout;
	return cut->result > 0 || cut->deadline_ns;
}

static struct resumption resumption_of(const struct rest *rest, const struct cut_call *cut,
                                       uint64_t first_step)
{
	return (struct resumption){
		.frame = { .done = rest->done,
		           .timed_out = rest->timed_out,
		           .next = cut->call.pc,
		           .sp = cut->call.sp,
		           .step = first_step,
		           .watched = { (int)cut->call.arguments[0], rest->poll.events, 0 } },
		.original = cut->call,
		.deadline_ns = cut->deadline_ns,
		.data = rest->data,
	};
}

/* A signal's handler ends the call, as it would have. */
static void begin_step(struct registers *registers, const struct resume_step *step, uint64_t code,
                       uint64_t frame)
{
	struct proc_syscall call = { .number = step->number,
		                     .sp = frame,
		                     .pc = code_label(code, borrow_resume) + cpu_syscall_size };

	memcpy(call.arguments, step->arguments, sizeof(call.arguments));
	registers_set_call(registers, &call, -ERESTARTNOHAND);
}

/* Writes the frame and sends @registers to it. */
static bool wrap(struct registers *registers, struct rest *rest, const struct cut_call *cut,
                 const struct remote *remote, const struct tracee *tracee)
{
	struct resume_step steps[MAX_STEPS] = { 0 };
	static uint64_t
		stack[(BORROW_HOME + CPU_MAX_HOME + sizeof(steps) + sizeof(rest->pieces)) / 8];
	uint64_t now = clock_ns(CLOCK_MONOTONIC), code = code_get(remote, tracee->tid), frame;
	size_t steps_at, size, pieces_size = rest->piece_count * sizeof(*rest->pieces);
	struct resumption resumption;
	struct rest_places places;

	registers_set_call(registers, &cut->call, 0);
	steps_at = BORROW_HOME + cpu_home(registers, stack + BORROW_HOME / 8);
	size = steps_at + sizeof(steps) + pieces_size;
	frame = align_down(cut->call.sp - cpu_red_zone - size, 16);
	places = (struct rest_places){ frame, frame + offsetof(struct resumption, data),
		                       frame + steps_at + sizeof(steps) };
	rest_link_transfer(rest, places);
	if (cut->deadline_ns)
		rest_of_wait(rest, remote, max(cut->deadline_ns, now) - now, places);
	rest_write_steps(steps, rest, places);
	resumption = resumption_of(rest, cut, frame + steps_at);
	memcpy(stack, &resumption, sizeof(resumption));
	memcpy(mempcpy((char *)stack + steps_at, steps, sizeof(steps)), rest->pieces, pieces_size);
	if (!code || steps_at == BORROW_HOME || !tracee_has_stack(tracee, remote, frame, size) ||
	    !remote_write(remote, frame, stack, size))
		return false;
	begin_step(registers, steps, code, frame);
	code_add_stray(remote, (struct stray){ tracee->tid, code, frame, cut->call.sp });
	return true;
}

/*
 * The new frame may overlap the old one, and this process may be killed between writing it and
 * setting the registers. So the thread leaves the old frame first.
 */
static void leave_frame(struct tracee *tracee, const struct remote *remote,
                        const struct cut_call *cut)
{
	uint64_t frame = registers_sp(&tracee->registers);

	registers_set_call(&tracee->registers, &cut->call,
	                   cut->result > 0 ? cut->result : -ERESTARTNOHAND);
	if (registers_set(tracee->tid, &tracee->registers))
		code_remove_stray(remote, frame);
}

bool resume_arrange(struct tracee *tracee, const struct remote *remote)
{
	static struct rest rest;
	struct cut_call cut = { 0 };
	struct registers registers;
	bool resuming;

	if (!registers_get_call(&tracee->registers, &cut.call, &cut.result))
		return false;
	resuming = resume_holds(remote, &cut.call);
	if (resuming && !unwrap(&cut, remote))
		return false;
	if (resuming)
		leave_frame(tracee, remote, &cut);
	registers = tracee->registers;
	if (!is_cut(&rest, &cut, tracee, remote) ||
	    !wrap(&registers, &rest, &cut, remote, tracee) ||
	    !registers_set(tracee->tid, &registers))
		return resuming;
	tracee->registers = registers;
	return true;
}
