#include "cli/attach/world.h"

#include "cli/attach/resume.h"
#include "cli/attach/unwind.h"

static bool is_held(const struct world *world, int tid)
{
	array_for_each(thread, &world->threads)
		if (thread->tid == tid)
			return true;
	return false;
}

/* Stops the threads that are not held yet, and returns how many those were. */
static int stop_the_rest(struct world *world)
{
	id_array threads = remote_threads(world->remote);
	ARRAY(struct tracee) asked = { 0 };
	struct proc_syscall unused;
	struct tracee tracee;
	int error = 0, count;

	array_for_each(tid, &threads)
		if (!is_held(world, *tid) &&
		    tracee_activity(world->remote, *tid, &unused) == ACTIVITY_FRAGILE)
			error = -EAGAIN;
	array_for_each(tid, &threads) {
		int result = error || is_held(world, *tid)
		                     ? -ESRCH
		                     : tracee_interrupt(&tracee, world->remote, *tid);

		if (!result)
			array_push(&asked, tracee);
		else if (result != -ESRCH)
			error = result;
	}
	array_for_each(each, &asked) {
		int result = tracee_await(each, world->remote);

		if (!result)
			array_push(&world->threads, *each);
		else if (result != -ESRCH)
			error = result;
	}
	count = (int)asked.count;
	array_free(&threads);
	array_free(&asked);
	return error ?: count;
}

/* The thread is moved past the NOPs. A handler that will return into them has to be waited out. */
static bool leave_sites(struct tracee *thread, struct unwinder *unwinder)
{
	static struct stack_sample sample;
	frame_array frames;
	bool clear = true;

	tracee_leave_nops(thread, unwinder->remote);
	registers_set(thread->tid, &thread->registers);
	sample_stopped(&sample, unwinder->remote, thread);
	frames = unwind(unwinder, &sample);
	for (size_t i = 1; i < frames.count; i++)
		if (frames.items[i].interrupted &&
		    cpu_skip_nops(unwinder->remote, frames.items[i].pc) != frames.items[i].pc)
			clear = false;
	array_free(&frames);
	return clear;
}

int world_stop(struct world *world, const struct remote *remote)
{
	struct unwinder unwinder;
	int result;

	*world = (struct world){ .remote = remote };
	unwinder_open(&unwinder, remote);
	do
		result = stop_the_rest(world);
	while (result > 0);
	if (!result && !world->threads.count)
		result = -ESRCH;
	array_for_each(thread, &world->threads)
		if (!result && !leave_sites(thread, &unwinder))
			result = -EAGAIN;
	if (result)
		world_release(world);
	unwinder_close(&unwinder);
	return result;
}

int world_call(struct world *world, const struct remote_call *call)
{
	/* Not every thread can be borrowed, so each try after a refusal takes another. */
	static size_t turn;
	struct tracee *thread = &world->threads.items[turn % world->threads.count];
	int result = borrow_watched(world->remote, thread, call);

	turn += result == -EAGAIN;
	if (thread->held)
		return result;
	*thread = world->threads.items[--world->threads.count];
	return result < 0 ? result : -EAGAIN;
}

void world_release(struct world *world)
{
	array_for_each(thread, &world->threads) {
		/* A time limit has run on meanwhile. */
		resume_arrange(thread, world->remote);
		tracee_release(thread);
	}
	array_free(&world->threads);
}
