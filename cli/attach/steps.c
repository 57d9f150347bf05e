#include "cli/attach/steps.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "abi/session.h"
#include "cli/attach/errand.h"
#include "cli/attach/inject.h"
#include "cli/attach/jumps.h"
#include "cli/attach/vacate.h"
#include "cli/base/clock.h"
#include "common/descriptor.h"

#define WORLD_RETRY_NS (5 * NSEC_PER_SEC)
#define ANSWER_POLL_US 30
/* Between two steps, so that the borrowed thread gets some of its own work done. */
#define BREATH_US 100
#define RETRY_US 1000

static struct remote_call step_call(const struct remote *remote, enum control_step step,
                                    uint64_t argument)
{
	return (struct remote_call){
		.function = (uintptr_t)remote->control.record_step,
		.arguments = { step, argument },
	};
}

static int repeat(const struct remote *remote, const struct remote_call *call)
{
	int result;

	while ((result = borrow_any(remote, call)) == CONTROL_MORE)
		usleep(BREATH_US);
	return result;
}

static void send_descriptor(int socket, int fd)
{
	struct descriptor_message parcel;

	descriptor_message_init(&parcel, fd);
	sendmsg(socket, &parcel.message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static int receive_descriptor(int socket)
{
	struct descriptor_message parcel;

	descriptor_message_init(&parcel, -1);
	return recvmsg(socket, &parcel.message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0
	               ? -1
	               : parcel.control.fd;
}

static void pass_arena(void *data, int tid, int fd, uint64_t text)
{
	const struct attachment *attachment = data;
	int socket = remote_copy_file(attachment->remote, fd);

	(void)tid, (void)text;
	send_descriptor(socket, attachment->arena);
	close(socket);
}

static void size_arena(void *data, int tid, int fd, uint64_t text)
{
	const struct attachment *attachment = data;
	char path[64];
	int arena;

	(void)text;
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, fd);
	arena = open(path, O_RDWR | O_CLOEXEC);
	/* Sealed, so that the process cannot take the pages from under the command. */
	if (!fchmod(arena, 0600) && !ftruncate(arena, (off_t)attachment->arena_size) &&
	    !fcntl(arena, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL))
		send_descriptor(attachment->sockets[1], arena);
	close(arena);
}

static int open_arena(void *data)
{
	struct attachment *attachment = data;
	struct remote *remote = attachment->remote;
	int error = remote->control_address ? 0 : inject_runtime(remote, attachment->library);
	struct remote_call call =
		step_call(remote, attachment->arena < 0 ? CONTROL_OPEN : CONTROL_JOIN,
	                  attachment->arena_size);

	if (error)
		return error;
	if (!remote->code.runtime || remote->control.session_version != SESSION_VERSION)
		return -EPROTO;
	call.serve = attachment->arena < 0 ? size_arena : pass_arena;
	call.data = attachment;
	return errand_is_orphan() ? -ECANCELED : repeat(remote, &call);
}

int attach_open(struct attachment *attachment, void (*meanwhile)(void *attachment))
{
	int error;

	if (attachment->arena >= 0)
		return errand_run(open_arena, meanwhile, attachment);
	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, attachment->sockets))
		return -errno;
	error = errand_run(open_arena, NULL, attachment);
	if (!error)
		attachment->arena = receive_descriptor(attachment->sockets[0]);
	close(attachment->sockets[0]);
	close(attachment->sockets[1]);
	return !error && attachment->arena < 0 ? -EPIPE : error;
}

static bool is_cancelled(const struct attachment *attachment)
{
	return errand_is_orphan() ||
	       (attachment->cancel_ns && clock_ns(CLOCK_MONOTONIC) > attachment->cancel_ns);
}

static bool await_answer(const struct attachment *attachment)
{
	/* Examining a large file takes long, and the core is better used for that. */
	for (unsigned nap = ANSWER_POLL_US;
	     attachment->map->header->request && !is_cancelled(attachment);
	     nap = min(nap + nap / 8, (unsigned)RETRY_US))
		usleep(nap);
	return !is_cancelled(attachment);
}

/* Does as much as it can, but does not keep the threads waiting long for the command's answers. */
static int patch_in_one_stop(const struct attachment *attachment, struct unwinder *unwinder,
                             int asked)
{
	struct remote_call call =
		step_call(attachment->remote, CONTROL_PATCH_STOPPED, attachment->cookie);
	struct world world;
	int result = world_stop(&world, unwinder);
	bool all_written = true;

	if (result)
		return result;
	for (result = asked; result == CONTROL_STOP_WORLD ||
	                     (result == CONTROL_MORE && !attachment->map->header->request);) {
		uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + 2 * NSEC_PER_MSEC;

		result = world_call(&world, &call);
		while (attachment->map->header->request && clock_ns(CLOCK_MONOTONIC) < deadline)
			usleep(ANSWER_POLL_US);
	}
	if (result == CONTROL_WRITE) {
		const void *list =
			session_block_at(attachment->map, attachment->map->header->patches);

		all_written = !list || jumps_write(&world, list);
		if (all_written)
			attachment->map->header->patches = 0;
		result = CONTROL_MORE;
	}
	world_release(&world);
	if (!all_written)
		usleep(RETRY_US);
	return result;
}

static int patch_stopped(const struct attachment *attachment, struct unwinder *unwinder, int asked)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + WORLD_RETRY_NS;
	int result;

	while ((result = patch_in_one_stop(attachment, unwinder, asked)) == -EAGAIN &&
	       clock_ns(CLOCK_MONOTONIC) < deadline && !errand_is_orphan())
		usleep(RETRY_US);
	return result == -EAGAIN ? -ERESTLESS : result;
}

static int patch(const struct attachment *attachment, struct unwinder *unwinder)
{
	struct remote_call call = step_call(attachment->remote, CONTROL_PATCH, attachment->cookie);
	int result = CONTROL_MORE;

	while (result == CONTROL_MORE) {
		if (!await_answer(attachment))
			return -ECANCELED;
		result = borrow_any(attachment->remote, &call);
		if (result == CONTROL_STOP_WORLD || result == CONTROL_WRITE)
			result = patch_stopped(attachment, unwinder, result);
		usleep(BREATH_US);
	}
	return result;
}

int attach_catch_up(void *data)
{
	const struct attachment *attachment = data;
	struct unwinder unwinder;
	int result;

	remote_refresh(attachment->remote);
	if (!remote_is_there(attachment->remote))
		return -ESRCH;
	unwinder_open(&unwinder, attachment->remote);
	result = patch(attachment, &unwinder);
	unwinder_close(&unwinder);
	return result;
}

/* The runtime sees new filters by now, but has missed any that came while it was being loaded. */
static bool has_new_filter(const struct remote *remote)
{
	id_array threads = remote_threads(remote);
	bool found = false;

	array_for_each(tid, &threads)
		found = found || tracee_has_new_filter(remote, *tid);
	array_free(&threads);
	return found;
}

static void sample_threads(struct attachment *attachment)
{
	id_array threads = remote_threads(attachment->remote);

	attachment->sample_count = 0;
	array_for_each(tid, &threads)
		if (attachment->sample_count < MAX_SAMPLES &&
		    sample_thread(&attachment->samples[attachment->sample_count],
		                  attachment->unwinder, *tid))
			attachment->sample_count++;
	array_free(&threads);
}

/* Leaves the process as it was, unless it cannot be reached now. */
static int give_up(struct attachment *attachment, int error)
{
	if (error && error != -ESRCH && error != -EAGAIN && error != -ETIMEDOUT &&
	    error != -EALREADY)
		attach_end(attachment);
	return error;
}

int attach_prepare(void *data)
{
	struct attachment *attachment = data;
	struct remote_call engage =
		step_call(attachment->remote, CONTROL_ENGAGE, attachment->cookie);

	return give_up(attachment, borrow_any(attachment->remote, &engage)
	                                   ?: patch(attachment, attachment->unwinder));
}

int attach_start(void *data)
{
	struct attachment *attachment = data;
	struct remote_call go = step_call(attachment->remote, CONTROL_GO, attachment->cookie);
	int result = CONTROL_MORE;

	while (result == CONTROL_MORE) {
		result = patch(attachment, attachment->unwinder);
		if (!result && has_new_filter(attachment->remote))
			result = -ENEWFILTER;
		if (result)
			break;
		sample_threads(attachment);
		attachment->start_ns = clock_ns(CLOCK_MONOTONIC);
		result = borrow_any(attachment->remote, &go);
	}
	return give_up(attachment, result);
}

/* If this fails, the sites only stay for the next recording. */
static void free_sites(const struct attachment *attachment)
{
	struct remote_call call = step_call(attachment->remote, CONTROL_FREE, attachment->cookie);

	if (threads_have_vacated(attachment->remote))
		repeat(attachment->remote, &call);
}

int attach_end(void *data)
{
	const struct attachment *attachment = data;
	struct remote_call end = step_call(attachment->remote, CONTROL_END, attachment->cookie);
	int result;

	remote_refresh(attachment->remote);
	result = repeat(attachment->remote, &end);
	if (result == CONTROL_VACATE)
		free_sites(attachment);
	/* With -ESTALE, the runtime has seen to it already. */
	return result == -ESTALE || result == CONTROL_VACATE ? 0 : result;
}
