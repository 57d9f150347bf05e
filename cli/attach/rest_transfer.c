/*
 * Transfers that a stop cuts short. One that came back short by itself must be left alone.
 *
 * A call that has moved something returns that when a signal or an error comes, and leaves the
 * error for the next call. A new call for the remainder would restart, take the error, and raise
 * SIGPIPE. So the thread polls before it, for whatever the whole call was waiting for.
 */
#include <fcntl.h>
#include <string.h>

#include "cli/attach/code.h"
#include "cli/attach/rest.h"
#include "cli/attach/restart.h"

#define MOST_BYTES 0x7ffff000UL /* that the kernel moves in one call */
#define AIO_EVENT_SIZE 32
#define URING_GETEVENTS 1
#define SEND_ZEROCOPY 0x4000000
#define VECTOR_NOWAIT 8 /* RWF_NOWAIT */

enum transfer_shape {
	SHAPE_BUFFER,   /* an address and a size */
	SHAPE_PIECES,   /* an array of struct iovec, and their number */
	SHAPE_MESSAGE,  /* a struct msghdr */
	SHAPE_MESSAGES, /* an array of struct mmsghdr, and their number */
	SHAPE_COUNT,    /* a size; the kernel keeps the positions */
};

enum direction {
	SENDS,
	RECEIVES,
	COPIES,
};

static const struct transfer {
	long number;
	enum direction direction;
	enum transfer_shape shape;
	unsigned at;    /* the first argument of that shape */
	unsigned flags; /* the argument with a socket's flags, or 0 */
} transfers[] = {
	{ SYS_write, SENDS, SHAPE_BUFFER, 1, 0 },
	{ SYS_writev, SENDS, SHAPE_PIECES, 1, 0 },
	{ SYS_pwritev2, SENDS, SHAPE_PIECES, 1, 0 },
	{ SYS_sendto, SENDS, SHAPE_BUFFER, 1, 3 },
	{ SYS_sendmsg, SENDS, SHAPE_MESSAGE, 1, 2 },
	{ SYS_sendmmsg, SENDS, SHAPE_MESSAGES, 1, 3 },
	{ SYS_read, RECEIVES, SHAPE_BUFFER, 1, 0 },
	{ SYS_pread64, RECEIVES, SHAPE_BUFFER, 1, 0 },
	{ SYS_readv, RECEIVES, SHAPE_PIECES, 1, 0 },
	{ SYS_preadv, RECEIVES, SHAPE_PIECES, 1, 0 },
	{ SYS_preadv2, RECEIVES, SHAPE_PIECES, 1, 0 },
	{ SYS_recvfrom, RECEIVES, SHAPE_BUFFER, 1, 3 },
	{ SYS_recvmsg, RECEIVES, SHAPE_MESSAGE, 1, 2 },
	{ SYS_recvmmsg, RECEIVES, SHAPE_MESSAGES, 1, 3 },
	{ SYS_getrandom, COPIES, SHAPE_BUFFER, 0, 0 },
	{ SYS_sendfile, COPIES, SHAPE_COUNT, 3, 0 },
	{ SYS_splice, COPIES, SHAPE_COUNT, 4, 0 },
	{ SYS_copy_file_range, COPIES, SHAPE_COUNT, 4, 0 },
};

static const struct transfer *find_transfer(long number)
{
	for (size_t i = 0; i < ARRAY_SIZE(transfers); i++)
		if (transfers[i].number == number)
			return &transfers[i];
	return NULL;
}

static uint64_t flags_of(const struct proc_syscall *call)
{
	const struct transfer *transfer = find_transfer(call->number);

	if (call->number == SYS_pwritev2 || call->number == SYS_preadv2)
		return call->arguments[5] & VECTOR_NOWAIT ? MSG_DONTWAIT : 0;
	return transfer && transfer->flags ? call->arguments[transfer->flags] : 0;
}

/* What the call waits on: where it moves bytes to, or else where they come from. */
static struct stream stream_behind(const struct remote *remote, const struct proc_syscall *call)
{
	if (call->number == SYS_getrandom)
		return (struct stream){ .kind = STREAM_ENDLESS };
	return stream_of(remote, call->arguments[call->number == SYS_splice ? 2 : 0]);
}

static uint64_t receive_goal(const struct proc_syscall *call, const struct stream *stream)
{
	uint64_t flags = flags_of(call);

	if (flags & (MSG_OOB | MSG_ERRQUEUE | MSG_WAITFORONE))
		return 0;
	if (call->number == SYS_recvmmsg)
		return stream->is_known && !stream->has_hung_up ? MOST_BYTES : 0;
	if (stream->kind == STREAM_ENDLESS || (flags & MSG_WAITALL && stream->type == SOCK_STREAM))
		return MOST_BYTES;
	return (uint64_t)stream->low_water;
}

/* Left alone, the call goes on until it has moved this much, or all that it was given. */
static uint64_t goal_of(const struct proc_syscall *call, const struct stream *stream)
{
	if (stream->never_blocks || flags_of(call) & MSG_DONTWAIT)
		return 0;
	switch (find_transfer(call->number)->direction) {
	case RECEIVES:
		return receive_goal(call, stream);
	case SENDS: /* Only a fatal signal cuts a write to a file. */
		return stream->kind == STREAM_NONE ? 0 : MOST_BYTES;
	default: /* Into a pipe, these move what fits and return. */
		if (call->number == SYS_splice)
			return stream->kind == STREAM_SOCKET ? MOST_BYTES : 0;
		return stream->kind == STREAM_PIPE ? 0 : MOST_BYTES;
	}
}

bool is_transfer(const struct proc_syscall *call)
{
	const struct transfer *transfer = find_transfer(call->number);

	if (call->number == SYS_recvmmsg)
		return !(flags_of(call) & MSG_WAITFORONE);
	return transfer && (transfer->direction != RECEIVES || flags_of(call) & MSG_WAITALL);
}

/* Once the call has returned, the size of its buffer for control data is lost. */
static bool awaits_descriptors(const struct remote *remote, const struct proc_syscall *call,
                               const struct stream *stream)
{
	struct msghdr message;

	return call->number == SYS_recvmsg && stream->domain == AF_UNIX &&
	       goal_of(call, stream) > 1 &&
	       remote_read(remote, call->arguments[1], &message, sizeof(message)) &&
	       message.msg_control;
}

/* Its own time limit would begin again, and a message would stay half full. */
static bool receives_delicately(const struct proc_syscall *call, const struct stream *stream)
{
	return call->number == SYS_recvmmsg && is_transfer(call) &&
	       (!stream->is_known || call->arguments[4] || stream->type == SOCK_STREAM);
}

/*
 * close() blocks while a socket lingers or a terminal drains, and has no descriptor to go on with.
 * The first part of a zero-copy send may be reported as done while the rest is still being copied.
 */
bool is_uninterruptible(const struct remote *remote, const struct proc_syscall *call)
{
	struct stream stream;

	if (call->number == SYS_close || flags_of(call) & SEND_ZEROCOPY)
		return true;
	if (call->number != SYS_recvmsg && call->number != SYS_recvmmsg)
		return false;
	stream = stream_behind(remote, call);
	return awaits_descriptors(remote, call, &stream) || receives_delicately(call, &stream);
}

static bool skip_bytes(uint64_t *size, uint64_t done, uint64_t goal)
{
	uint64_t wanted = min(*size, goal);

	*size = wanted - done;
	return done < wanted;
}

/* Keeps the bytes of the array at @address from @done up to @goal, and returns their number. */
static uint64_t skip_pieces(struct rest *rest, const struct remote *remote, struct iovec array,
                            uint64_t done, uint64_t goal)
{
	uint64_t at = 0;

	if (array.iov_len > MAX_PIECES ||
	    !remote_read(remote, (uintptr_t)array.iov_base, rest->pieces,
	                 array.iov_len * sizeof(*rest->pieces)))
		return 0;
	for (size_t i = 0; i < array.iov_len && at < goal; i++) {
		struct iovec piece = rest->pieces[i];
		uint64_t start = max(at, done), end = at + min(piece.iov_len, goal - at);

		if (start < end)
			rest->pieces[rest->piece_count++] =
				(struct iovec){ (char *)piece.iov_base + (start - at),
				                end - start };
		at = end;
	}
	return at - min(at, done);
}

static struct iovec pieces_of(const struct msghdr *message)
{
	return (struct iovec){ message->msg_iov, message->msg_iovlen };
}

/* Control data goes with the first byte. Receiving some ends a read, stop or no stop. */
static bool skip_message(struct rest *rest, const struct remote *remote, uint64_t goal)
{
	struct msghdr old;

	return remote_read(remote, rest->call.arguments[1], &old, sizeof(old)) &&
	       (rest->call.number == SYS_sendmsg || !old.msg_controllen) &&
	       skip_pieces(rest, remote, pieces_of(&old), (uint64_t)rest->done, goal);
}

static bool has_expired(const struct remote *remote, uint64_t timeout)
{
	struct timespec left;

	return timeout && remote_read(remote, timeout, &left, sizeof(left)) && !left.tv_sec &&
	       !left.tv_nsec;
}

/* On a stream, the last message that sendmmsg() has counted may itself be cut. */
static bool skip_messages(struct rest *rest, const struct remote *remote)
{
	uint64_t *arguments = rest->call.arguments, done = (uint64_t)rest->done;
	struct mmsghdr last;

	arguments[1] += done * sizeof(last);
	arguments[2] = (uint32_t)arguments[2];
	if (rest->call.number == SYS_recvmmsg)
		return skip_bytes(&arguments[2], done, UINT32_MAX) &&
		       !has_expired(remote, arguments[4]);
	if (!remote_read(remote, arguments[1] - sizeof(last), &last, sizeof(last)))
		return false;
	rest->message = (struct rest_message){
		arguments[1] - sizeof(last) + offsetof(struct mmsghdr, msg_len), last.msg_len,
		skip_pieces(rest, remote, pieces_of(&last.msg_hdr), last.msg_len, MOST_BYTES)
	};
	if (rest->message.left && remote->code.use->is_confined)
		return false;
	return skip_bytes(&arguments[2], done, MAX_PIECES) || rest->message.left;
}

static bool skip(struct rest *rest, const struct remote *remote, const struct transfer *transfer,
                 uint64_t goal)
{
	uint64_t *arguments = &rest->call.arguments[transfer->at], done = (uint64_t)rest->done;

	switch (transfer->shape) {
	case SHAPE_BUFFER:
		arguments[0] += done;
		return skip_bytes(&arguments[1], done, goal);
	case SHAPE_PIECES:
		return skip_pieces(rest, remote,
		                   (struct iovec){ (void *)arguments[0], (uint32_t)arguments[1] },
		                   done, goal);
	case SHAPE_MESSAGE:
		return skip_message(rest, remote, goal);
	case SHAPE_MESSAGES:
		return skip_messages(rest, remote);
	default:
		return skip_bytes(&arguments[0], done, goal);
	}
}

/* These two wait for a number of events, and return what they have got or have submitted. */
static bool skip_events(struct proc_syscall *call, uint64_t done)
{
	uint64_t *arguments = call->arguments;

	if (call->number == SYS_io_uring_enter && (uint32_t)arguments[1] == done) {
		arguments[1] = 0;
		return arguments[3] & URING_GETEVENTS && (uint32_t)arguments[2];
	}
	if ((call->number != SYS_io_getevents && call->number != SYS_io_pgetevents) ||
	    done >= arguments[1])
		return false;
	arguments[1] -= done;
	arguments[2] -= done;
	arguments[3] += done * AIO_EVENT_SIZE;
	return true;
}

static bool is_internet(const struct stream *stream)
{
	return stream->domain == AF_INET || stream->domain == AF_INET6;
}

/* A Unix socket whose peer has shut down its reading wakes a sender, but no poll. */
static struct rest_poll poll_to_send(const struct stream *stream)
{
	if (stream->kind == STREAM_SOCKET)
		return (struct rest_poll){ .events = is_internet(stream) ? POLLOUT : 0,
			                   .failures = POLLHUP };
	return (struct rest_poll){ .events = stream->is_known ? POLLOUT : 0 };
}

/* Without VTIME, a terminal's poll would wait for all of VMIN again. */
static struct rest_poll poll_to_receive(const struct remote *remote, const struct stream *stream)
{
	struct rest_poll poll = { .events = POLLIN };

	if (!stream->is_known ||
	    (stream->kind == STREAM_TERMINAL && stream->receive_ns == NO_TIMEOUT))
		poll.events = 0;
	else if (stream->type == SOCK_DGRAM)
		poll.failures = POLLERR;
	else if (is_internet(stream) && !remote->code.use->is_confined)
		poll = (struct rest_poll){ .events = POLLIN, .failures = POLLHUP, .input = true };
	return poll;
}

/* The program counts its zero-copy calls, so the remainder is copied. */
static void send_quietly(struct rest *rest, const struct remote *remote,
                         const struct transfer *transfer)
{
	struct proc_syscall *call = &rest->call;
	uint64_t *flags = &call->arguments[transfer->flags];

	if (transfer->flags) {
		*flags &= ~(uint64_t)(SEND_ZEROCOPY | MSG_FASTOPEN);
		*flags |= transfer->shape == SHAPE_MESSAGES ? 0 : MSG_NOSIGNAL;
	} else if (!remote->code.use->is_confined) {
		if (transfer->shape == SHAPE_BUFFER)
			rest->pieces[rest->piece_count++] =
				(struct iovec){ (void *)call->arguments[1], call->arguments[2] };
		call->number = SYS_sendmsg;
		call->arguments[2] = MSG_NOSIGNAL;
	}
}

bool rest_of_transfer(struct rest *rest, const struct remote *remote, long done)
{
	struct proc_syscall *call = &rest->call;
	const struct transfer *transfer = find_transfer(call->number);
	struct stream stream;
	uint64_t goal;

	rest->done = done;
	if (!transfer)
		return skip_events(call, (uint64_t)done);
	stream = stream_behind(remote, call);
	goal = goal_of(call, &stream);
	/* What has only been looked at is still there. */
	if (flags_of(call) & MSG_PEEK && transfer->shape != SHAPE_MESSAGES)
		rest->done = 0;
	if ((uint64_t)done >= goal || awaits_descriptors(remote, call, &stream) ||
	    !skip(rest, remote, transfer, rest->done ? goal : MOST_BYTES))
		return false;
	/* It has kept the interruption for the next call, which would fail with error 512. */
	if (call->number == SYS_recvmmsg)
		stream_drop_error(remote, call->arguments[0]);
	/* The pipe may have had no more. */
	if (call->number == SYS_splice)
		call->arguments[5] |= SPLICE_F_NONBLOCK;
	if (transfer->direction == RECEIVES && rest->done)
		rest->poll = poll_to_receive(remote, &stream);
	if (transfer->direction == SENDS)
		rest->poll = poll_to_send(&stream);
	if (transfer->direction == SENDS && stream.kind == STREAM_SOCKET)
		send_quietly(rest, remote, transfer);
	return true;
}

void rest_link_transfer(struct rest *rest, struct rest_places places)
{
	uint64_t *arguments = rest->call.arguments;

	if (!rest->piece_count)
		return;
	rest->data.message = (struct msghdr){ .msg_iov = (void *)places.pieces,
		                              .msg_iovlen = rest->piece_count };
	if (find_transfer(rest->call.number)->shape == SHAPE_MESSAGE)
		arguments[1] = places.data + offsetof(struct rest_data, message);
	if (find_transfer(rest->call.number)->shape == SHAPE_PIECES) {
		arguments[1] = places.pieces;
		arguments[2] = rest->piece_count;
	}
}
