/* Transfers that a stop cuts short. One that came back short by itself must be left alone. */
#include <fcntl.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "cli/attach/rest.h"
#include "cli/attach/restart.h"

#define MOST_BYTES 0x7ffff000UL /* that the kernel moves in one call */
#define MEMORY_DEVICES 1
#define AIO_EVENT_SIZE 32
#define URING_GETEVENTS 1
#define SEND_ZEROCOPY 0x4000000

enum shape {
	SHAPE_BUFFER,  /* an address and a size */
	SHAPE_PIECES,  /* an array of struct iovec, and their number */
	SHAPE_MESSAGE, /* a struct msghdr */
	SHAPE_COUNT,   /* a size; the kernel keeps the positions */
};

struct transfer {
	long number;
	enum shape shape;
	unsigned at; /* the first argument of that shape */
	/* Whether, left alone, it goes on until it has moved everything. NULL: always. */
	bool (*goes_on)(const struct remote *remote, const struct proc_syscall *call);
};

static uint64_t socket_flags(const struct proc_syscall *call)
{
	return call->arguments[call->number == SYS_sendmsg || call->number == SYS_recvmsg ? 2 : 3];
}

/* Only a fatal signal cuts a write to a file. */
static bool writes_stream(const struct remote *remote, const struct proc_syscall *call)
{
	mode_t mode = remote_file(remote, call->arguments[0]).st_mode;

	return S_ISFIFO(mode) || S_ISSOCK(mode) || S_ISCHR(mode);
}

/* The program counts its zero-copy calls. */
static bool sends(const struct remote *remote, const struct proc_syscall *call)
{
	(void)remote;
	return !(socket_flags(call) & (MSG_DONTWAIT | SEND_ZEROCOPY));
}

/* /dev/zero, /dev/full, /dev/random and /dev/urandom. */
static bool reads_endless(const struct remote *remote, const struct proc_syscall *call)
{
	struct stat file = remote_file(remote, call->arguments[0]);
	unsigned number = minor(file.st_rdev);

	return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEMORY_DEVICES &&
	       (number == 5 || (number >= 7 && number <= 9));
}

static bool receives_all(const struct remote *remote, const struct proc_syscall *call)
{
	int type = 0;

	return (socket_flags(call) & (MSG_WAITALL | MSG_DONTWAIT | MSG_OOB)) == MSG_WAITALL &&
	       socket_option(remote, call->arguments[0], SO_TYPE, &type, sizeof(type)) &&
	       type == SOCK_STREAM;
}

/* Into a pipe, sendfile() moves what fits and returns. */
static bool sends_file(const struct remote *remote, const struct proc_syscall *call)
{
	return !S_ISFIFO(remote_file(remote, call->arguments[0]).st_mode);
}

static bool splices_out(const struct remote *remote, const struct proc_syscall *call)
{
	return S_ISSOCK(remote_file(remote, call->arguments[2]).st_mode);
}

static const struct transfer transfers[] = {
	{ SYS_write, SHAPE_BUFFER, 1, writes_stream },
	{ SYS_writev, SHAPE_PIECES, 1, writes_stream },
	{ SYS_pwritev2, SHAPE_PIECES, 1, writes_stream },
	{ SYS_sendto, SHAPE_BUFFER, 1, sends },
	{ SYS_sendmsg, SHAPE_MESSAGE, 1, sends },
	{ SYS_read, SHAPE_BUFFER, 1, reads_endless },
	{ SYS_pread64, SHAPE_BUFFER, 1, reads_endless },
	{ SYS_readv, SHAPE_PIECES, 1, reads_endless },
	{ SYS_preadv, SHAPE_PIECES, 1, reads_endless },
	{ SYS_preadv2, SHAPE_PIECES, 1, reads_endless },
	{ SYS_getrandom, SHAPE_BUFFER, 0, NULL },
	{ SYS_recvfrom, SHAPE_BUFFER, 1, receives_all },
	{ SYS_recvmsg, SHAPE_MESSAGE, 1, receives_all },
	{ SYS_sendfile, SHAPE_COUNT, 3, sends_file },
	{ SYS_splice, SHAPE_COUNT, 4, splices_out },
	{ SYS_copy_file_range, SHAPE_COUNT, 4, NULL },
};

static const struct transfer *find_transfer(long number)
{
	for (size_t i = 0; i < ARRAY_SIZE(transfers); i++)
		if (transfers[i].number == number)
			return &transfers[i];
	return NULL;
}

bool is_transfer(const struct proc_syscall *call)
{
	const struct transfer *transfer = find_transfer(call->number);

	if (transfer && transfer->goes_on == receives_all)
		return socket_flags(call) & MSG_WAITALL;
	return transfer && transfer->goes_on != reads_endless;
}

/* Once the call has returned, the size of its buffer for control data is lost. */
static bool awaits_descriptors(const struct remote *remote, const struct proc_syscall *call)
{
	struct msghdr message;
	int domain = 0;

	return call->number == SYS_recvmsg && socket_flags(call) & MSG_WAITALL &&
	       remote_read(remote, call->arguments[1], &message, sizeof(message)) &&
	       message.msg_control &&
	       socket_option(remote, call->arguments[0], SO_DOMAIN, &domain, sizeof(domain)) &&
	       domain == AF_UNIX;
}

bool is_uninterruptible(const struct remote *remote, const struct proc_syscall *call)
{
	if (call->number == SYS_sendto || call->number == SYS_sendmsg)
		return socket_flags(call) & SEND_ZEROCOPY;
	return call->number == SYS_sendmmsg || awaits_descriptors(remote, call) ||
	       (call->number == SYS_recvmmsg && !(call->arguments[3] & MSG_WAITFORONE));
}

static bool skip_bytes(uint64_t *size, uint64_t done)
{
	uint64_t wanted = min(*size, MOST_BYTES);

	*size = wanted - done;
	return done < wanted;
}

static bool skip_pieces(struct rest *rest, const struct remote *remote, uint64_t address,
                        size_t count, uint64_t done)
{
	struct iovec *pieces = rest->pieces;
	size_t first = 0;

	if (done >= MOST_BYTES || count > MAX_PIECES ||
	    !remote_read(remote, address, pieces, count * sizeof(*pieces)))
		return false;
	for (; first < count && done >= pieces[first].iov_len; first++)
		done -= pieces[first].iov_len;
	if (first == count)
		return false;
	pieces[first].iov_base = (char *)pieces[first].iov_base + done;
	pieces[first].iov_len -= done;
	rest->piece_count = count - first;
	memmove(pieces, pieces + first, rest->piece_count * sizeof(*pieces));
	return true;
}

/* Control data goes with the first byte. Receiving some ends a read, stop or no stop. */
static bool skip_message(struct rest *rest, const struct remote *remote, uint64_t done)
{
	struct msghdr old;

	return remote_read(remote, rest->call.arguments[1], &old, sizeof(old)) &&
	       (rest->call.number == SYS_sendmsg || !old.msg_controllen) &&
	       !awaits_descriptors(remote, &rest->call) &&
	       skip_pieces(rest, remote, (uintptr_t)old.msg_iov, old.msg_iovlen, done);
}

static bool skip(struct rest *rest, const struct remote *remote, const struct transfer *transfer,
                 uint64_t done)
{
	uint64_t *arguments = &rest->call.arguments[transfer->at];

	switch (transfer->shape) {
	case SHAPE_BUFFER:
		arguments[0] += done;
		return skip_bytes(&arguments[1], done);
	case SHAPE_PIECES:
		return skip_pieces(rest, remote, arguments[0], (uint32_t)arguments[1], done);
	case SHAPE_MESSAGE:
		return skip_message(rest, remote, done);
	default:
		return skip_bytes(&arguments[0], done);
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
	if (call->number != SYS_io_getevents || done >= arguments[1])
		return false;
	arguments[1] -= done;
	arguments[2] -= done;
	arguments[3] += done * AIO_EVENT_SIZE;
	return true;
}

bool rest_of_transfer(struct rest *rest, const struct remote *remote, long done)
{
	struct proc_syscall *call = &rest->call;
	const struct transfer *transfer = find_transfer(call->number);

	rest->done = done;
	if (!transfer)
		return skip_events(call, (uint64_t)done);
	/* What has only been looked at is still there. */
	if (transfer->goes_on == receives_all && socket_flags(call) & MSG_PEEK)
		rest->done = 0;
	/* The pipe may have had no more. */
	if (call->number == SYS_splice)
		call->arguments[5] |= SPLICE_F_NONBLOCK;
	return skip(rest, remote, transfer, (uint64_t)rest->done) &&
	       (!transfer->goes_on || transfer->goes_on(remote, call));
}

void rest_link_transfer(struct rest *rest, struct rest_places places)
{
	uint64_t *arguments = rest->call.arguments;

	if (!rest->piece_count)
		return;
	if (find_transfer(rest->call.number)->shape == SHAPE_PIECES) {
		arguments[1] = places.pieces;
		arguments[2] = rest->piece_count;
		return;
	}
	rest->data.message = (struct msghdr){ .msg_iov = (void *)places.pieces,
		                              .msg_iovlen = rest->piece_count };
	arguments[1] = places.data + offsetof(struct rest_data, message);
}
