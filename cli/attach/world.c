#include "cli/attach/world.h"

#include <string.h>

#include "cli/attach/code.h"
#include "cli/attach/resume.h"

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

/* libdw guesses its way out of code that has no file. A borrowed thread's frames end early. */
static bool are_certain(const struct unwinder *unwinder, const frame_array *frames)
{
	array_for_each(frame, frames)
		if (!dwfl_addrmodule(unwinder->dwfl, frame->pc) ||
		    code_holds(unwinder->remote, frame->pc))
			return false;
	return frames_are_whole(unwinder, frames);
}

/* Where the frames cannot be told, any word may be the address that one of them will go on at. */
static void note_words(struct world *world, const struct stack_sample *sample)
{
	uint64_t word;

	for (size_t at = 0; at + sizeof(word) <= sample->size; at += sizeof(word)) {
		memcpy(&word, sample->stack + at, sizeof(word));
		array_push(&world->places, word);
	}
}

/* The thread is moved past the NOPs. A handler that will return into them has to be waited out. */
static bool leave_sites(struct world *world, struct tracee *thread, struct unwinder *unwinder)
{
	static struct stack_sample sample;
	frame_array frames;
	bool clear = true;

	tracee_leave_nops(thread, unwinder->remote);
	registers_set(thread->tid, &thread->registers);
	sample_stopped(&sample, unwinder->remote, thread);
	frames = unwind(unwinder, &sample);
	array_push(&world->places, registers_pc(&thread->registers));
	for (size_t i = 1; i < frames.count; i++) {
		if (!frames.items[i].interrupted)
			continue;
		array_push(&world->places, frames.items[i].pc);
		clear &= cpu_skip_nops(unwinder->remote, frames.items[i].pc) == frames.items[i].pc;
	}
	if (!are_certain(unwinder, &frames))
		note_words(world, &sample);
	array_free(&frames);
	return clear;
}

int world_stop(struct world *world, struct unwinder *unwinder)
{
	int result;

	*world = (struct world){ .remote = unwinder->remote };
	do
		result = stop_the_rest(world);
	while (result > 0);
	if (!result && !world->threads.count)
		result = -ESRCH;
	array_for_each(thread, &world->threads)
		if (!result && !leave_sites(world, thread, unwinder))
			result = -EAGAIN;
	if (result)
		world_release(world);
	array_sort(&world->places, compare_addresses);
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
	array_free(&world->places);
}
