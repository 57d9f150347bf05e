#include "cli/attach/slack.h"

#include <sys/file.h>
#include <unistd.h>

#include "cli/attach/choose.h"
#include "cli/attach/code.h"
#include "cli/attach/errand.h"
#include "cli/attach/tracee.h"
#include "cli/base/clock.h"

#define TURN_NS (30 * NSEC_PER_SEC)

/* A stop moves the thread, if it is still waiting. Or its call may have ended meanwhile. */
static void move_stray(const struct remote *remote, struct stray stray)
{
	struct tracee tracee;
	int error = tracee_stop(&tracee, remote, stray.tid);
	uint64_t sp = 0;

	remote_read(remote, stray.frame + RESUME_SP, &sp, sizeof(sp));
	if (error == -ESRCH ||
	    (!error && sp != stray.sp &&
	     registers_pc(&tracee.registers) - stray.code >= code_label(0, borrow_end)))
		code_remove_stray(remote, stray.frame);
	tracee_release(&tracee);
}

static bool slack_is_vacant(const struct remote *remote)
{
	const struct code_use *use = remote->code.use;

	for (size_t i = 0; i < use->stray_count; i++)
		if (use->strays[i].code == remote->code.slack)
			return false;
	return use->stray_count < MAX_STRAYS;
}

/* This very stop may leave the thread there. */
static int try_wiping(const struct remote *remote, int tid, void *unused)
{
	struct code_use *use = remote->code.use;
	struct tracee tracee;
	int error = tracee_stop(&tracee, remote, tid);

	(void)unused;
	if (!error && slack_is_vacant(remote) &&
	    code_write(remote, tid, use->slack, use->slack_before, code_label(0, borrow_end)))
		use->slack = 0;
	tracee_release(&tracee);
	return error;
}

static void tidy_up(const struct remote *remote)
{
	const struct code_use *use = remote->code.use;

	for (size_t i = use->stray_count; (remote->code.runtime || remote->code.loader) && i--;)
		move_stray(remote, use->strays[i]);
	if (use->slack && slack_is_vacant(remote))
		choose_thread(remote, try_wiping, NULL);
}

int slack_run(struct remote *remote, int (*work)(struct remote *remote, void *data), void *data)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + TURN_NS;
	int result;

	while (flock(remote->memory, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		if (clock_ns(CLOCK_MONOTONIC) > deadline || errand_is_orphan())
			return -EBUSY;
		usleep(1000);
	}
	remote_refresh(remote);
	result = work(remote, data);
	tracee_await_latecomers();
	/* A thread that is still away needs the code to get home. */
	if (result != -ETIMEDOUT)
		tidy_up(remote);
	flock(remote->memory, LOCK_UN);
	return result;
}
