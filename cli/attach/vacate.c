#include "cli/attach/vacate.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "cli/attach/code.h"
#include "cli/attach/errand.h"
#include "cli/attach/restart.h"
#include "cli/attach/unwind.h"

#define MOST_LOOKS 20
#define LOOK_US 500

/*
 * What the runtime makes lies in no module, or beyond a module's code. Only a thunk there is
 * returned to, and it needs no site from then on.
 */
static bool is_outside(const struct remote *remote, uint64_t pc, bool interrupted)
{
	const struct remote_module *module = remote_module_at(remote, pc);

	if (!module)
		return false;
	if (pc >= module->code_end)
		return !interrupted;
	return module != remote_module_at(remote, remote->control_address);
}

static bool are_outside(const struct remote *remote, const frame_array *frames)
{
	bool borrowed = false;

	array_for_each(frame, frames) {
		bool interrupted = frame->interrupted || borrowed;

		borrowed = code_holds(remote, frame->pc);
		if (!borrowed && !is_outside(remote, frame->pc, interrupted))
			return false;
	}
	return true;
}

/* Its child may be running in the same memory, and is no thread. */
static bool is_in_vfork(const struct remote *remote, int tid)
{
	struct proc_syscall call;

	tracee_activity(remote, tid, &call);
#ifdef SYS_vfork
	if (call.number == SYS_vfork)
		return true;
#endif
	return call.number == SYS_clone || call.number == SYS_clone3;
}

static bool is_seen_outside(struct unwinder *unwinder, int tid)
{
	static struct stack_sample sample;
	frame_array frames;
	bool outside;

	if (is_in_vfork(unwinder->remote, tid) || !sample_thread(&sample, unwinder, tid))
		return thread_is_exiting(tid);
	frames = unwind(unwinder, &sample);
	outside = frames_are_whole(unwinder, &frames) && are_outside(unwinder->remote, &frames);
	array_free(&frames);
	return outside;
}

static bool has_vacated(struct unwinder *unwinder, int tid)
{
	for (int looks = 0; looks < MOST_LOOKS && !errand_is_orphan(); looks++) {
		if (is_seen_outside(unwinder, tid))
			return true;
		usleep(LOOK_US);
	}
	return false;
}

static bool have_vacated(struct unwinder *unwinder)
{
	id_array threads = remote_threads(unwinder->remote);
	bool all = threads.count;

	array_for_each(tid, &threads)
		all = all && has_vacated(unwinder, *tid);
	array_free(&threads);
	return all;
}

/* The second round sees the threads that were started during the first, or woke as it looked. */
bool threads_have_vacated(const struct remote *remote)
{
	struct unwinder unwinder;
	bool all = true;

	unwinder_open(&unwinder, remote);
	for (int round = 0; round < 2 && all; round++)
		all = have_vacated(&unwinder);
	unwinder_close(&unwinder);
	return all;
}
