#include "cli/attach/steps.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "abi/session.h"
#include "cli/attach/errand.h"
#include "cli/attach/inject.h"
#include "cli/attach/jumps.h"
#include "cli/base/clock.h"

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

/* Room for one descriptor beside a message of one byte. */
struct parcel {
	struct msghdr message;
	struct iovec piece;
	char byte;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct cmsghdr *parcel_init(struct parcel *parcel)
{
	*parcel = (struct parcel){ .message = { .msg_iov = &parcel->piece,
		                                .msg_iovlen = 1,
		                                .msg_control = parcel->control,
		                                .msg_controllen = sizeof(parcel->control) },
		                   .piece = { &parcel->byte, 1 } };
	return CMSG_FIRSTHDR(&parcel->message);
}

static void send_descriptor(int socket, int fd)
{
	struct parcel parcel;
	struct cmsghdr *header = parcel_init(&parcel);

	*header = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	sendmsg(socket, &parcel.message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* The last that was sent, or -1. */
static int receive_descriptor(int socket)
{
	struct parcel parcel;
	struct cmsghdr *header = parcel_init(&parcel);
	int fd = -1;

	for (; recvmsg(socket, &parcel.message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) > 0 &&
	       header->cmsg_type == SCM_RIGHTS;
	     parcel_init(&parcel)) {
		close(fd);
		memcpy(&fd, CMSG_DATA(header), sizeof(fd));
	}
	return fd;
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
	struct remote_call call = step_call(remote, CONTROL_OPEN, attachment->arena_size);

	if (error)
		return error;
	if (!remote->code.runtime || remote->control.session_version != SESSION_VERSION)
		return -EPROTO;
	call.memfd = size_arena;
	call.data = attachment;
	return errand_is_orphan() ? -ECANCELED : repeat(remote, &call);
}

int attach_open(struct attachment *attachment)
{
	int error, arena;

	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, attachment->sockets))
		return -errno;
	error = errand_run(open_arena, NULL, attachment);
	arena = receive_descriptor(attachment->sockets[0]);
	close(attachment->sockets[0]);
	close(attachment->sockets[1]);
	if (!error)
		return arena < 0 ? -EPIPE : arena;
	close(arena);
	return error;
}

static bool await_answer(const struct attachment *attachment)
{
	while (attachment->map->header->request && !errand_is_orphan())
		usleep(ANSWER_POLL_US);
	return !errand_is_orphan();
}

/* Does as much as it can, but does not keep the threads waiting long for the command's answers. */
static int patch_in_one_stop(const struct attachment *attachment, struct unwinder *unwinder)
{
	struct remote_call call =
		step_call(attachment->remote, CONTROL_PATCH_STOPPED, attachment->cookie);
	struct world world;
	int result = world_stop(&world, unwinder);
	bool all_written = true;

	if (result)
		return result;
	do {
		uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + 2 * NSEC_PER_MSEC;

		result = world_call(&world, &call);
		while (attachment->map->header->request && clock_ns(CLOCK_MONOTONIC) < deadline)
			usleep(ANSWER_POLL_US);
	} while (result == CONTROL_MORE && !attachment->map->header->request);
	if (result == CONTROL_WRITE) {
		const void *list =
			session_block_at(attachment->map, attachment->map->header->patches);

		all_written = !list || jumps_write(&world, list);
		result = CONTROL_MORE;
	}
	world_release(&world);
	if (!all_written)
		usleep(RETRY_US);
	return result;
}

static int patch_stopped(const struct attachment *attachment, struct unwinder *unwinder)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + WORLD_RETRY_NS;
	int result;

	while ((result = patch_in_one_stop(attachment, unwinder)) == -EAGAIN &&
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
		if (result == CONTROL_STOP_WORLD)
			result = patch_stopped(attachment, unwinder);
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

int attach_start(void *data)
{
	struct attachment *attachment = data;
	struct remote_call engage =
		step_call(attachment->remote, CONTROL_ENGAGE, attachment->cookie);
	struct remote_call go = step_call(attachment->remote, CONTROL_GO, attachment->cookie);
	int result = borrow_any(attachment->remote, &engage) ?: CONTROL_MORE;

	while (result == CONTROL_MORE) {
		result = patch(attachment, attachment->unwinder);
		if (result)
			break;
		sample_threads(attachment);
		attachment->start_ns = clock_ns(CLOCK_MONOTONIC);
		result = borrow_any(attachment->remote, &go);
	}
	if (result && result != -ESRCH && result != -EAGAIN && result != -ETIMEDOUT)
		attach_end(attachment);
	return result;
}

int attach_end(void *data)
{
	const struct attachment *attachment = data;
	struct remote_call end = step_call(attachment->remote, CONTROL_END, attachment->cookie);
	int result;

	remote_refresh(attachment->remote);
	result = repeat(attachment->remote, &end);
	/* The runtime has seen to it already. */
	return result == -ESTALE ? 0 : result;
}
