#include "cli/attach/stream.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <sys/time.h>
#include <termios.h>
#include <unistd.h>

#include "common/glob.h"

#define MEMORY_DEVICES 1
#define VTIME_NS (NSEC_PER_SEC / 10)
#define LONGEST_S (100UL * 365 * 24 * 3600)

uint64_t timeout_ns(time_t seconds, long nanoseconds)
{
	if ((uint64_t)seconds > LONGEST_S)
		return NO_TIMEOUT;
	return (uint64_t)seconds * NSEC_PER_SEC + (uint64_t)nanoseconds;
}

/* /dev/zero, /dev/full, /dev/random and /dev/urandom. */
static bool is_endless(dev_t device)
{
	return major(device) == MEMORY_DEVICES &&
	       (minor(device) == 5 || (minor(device) >= 7 && minor(device) <= 9));
}

/* By name, since to close a copy of just any device could flush it. A pty's master is none. */
static bool is_terminal(const struct remote *remote, uint64_t fd)
{
	char *link = xasprintf("/proc/%d/fd/%d", remote->view, (int)fd), path[64] = "";
	bool named = readlink(link, path, sizeof(path) - 1) > 0;

	free(link);
	return named && (glob_match("/dev/tty*", path) || glob_match("/dev/pts/[0-9]*", path) ||
	                 !strcmp(path, "/dev/console"));
}

static struct stream classify(const struct remote *remote, uint64_t fd)
{
	struct stream stream = { .low_water = 1, .receive_ns = NO_TIMEOUT, .send_ns = NO_TIMEOUT };
	struct stat file = remote_file(remote, fd);

	if (S_ISFIFO(file.st_mode))
		stream.kind = STREAM_PIPE;
	else if (S_ISSOCK(file.st_mode))
		stream.kind = STREAM_SOCKET;
	else if (S_ISCHR(file.st_mode) && is_endless(file.st_rdev))
		stream.kind = STREAM_ENDLESS;
	else if (S_ISCHR(file.st_mode))
		stream.kind = is_terminal(remote, fd) ? STREAM_TERMINAL : STREAM_DEVICE;
	return stream;
}

static int socket_number(int socket, int name)
{
	int value = 0;

	getsockopt(socket, SOL_SOCKET, name, &value, &(socklen_t){ sizeof(value) });
	return value;
}

static uint64_t socket_timeout(int socket, int name)
{
	struct timeval limit = { 0 };

	getsockopt(socket, SOL_SOCKET, name, &limit, &(socklen_t){ sizeof(limit) });
	return timeout_ns(limit.tv_sec, limit.tv_usec * 1000) ?: NO_TIMEOUT;
}

static void examine_socket(struct stream *stream, int socket)
{
	struct pollfd state = { .fd = socket };

	stream->has_hung_up = poll(&state, 1, 0) > 0 && state.revents & POLLHUP;
	stream->domain = socket_number(socket, SO_DOMAIN);
	stream->type = socket_number(socket, SO_TYPE);
	if (stream->type == SOCK_STREAM)
		stream->low_water = socket_number(socket, SO_RCVLOWAT);
	stream->receive_ns = socket_timeout(socket, SO_RCVTIMEO);
	stream->send_ns = socket_timeout(socket, SO_SNDTIMEO);
}

static void examine_terminal(struct stream *stream, int terminal)
{
	struct termios modes;

	if (tcgetattr(terminal, &modes) || modes.c_lflag & ICANON)
		return;
	stream->low_water = modes.c_cc[VMIN];
	stream->receive_ns = modes.c_cc[VTIME] * VTIME_NS ?: NO_TIMEOUT;
}

struct stream stream_of(const struct remote *remote, uint64_t fd)
{
	struct stream stream = classify(remote, fd);
	int copy = -1;

	if (stream.kind == STREAM_PIPE || stream.kind == STREAM_SOCKET ||
	    stream.kind == STREAM_TERMINAL)
		copy = remote_copy_file(remote, (int)fd);
	if (copy < 0)
		return stream;
	stream.is_known = true;
	stream.never_blocks = fcntl(copy, F_GETFL) & O_NONBLOCK;
	if (stream.kind == STREAM_SOCKET)
		examine_socket(&stream, copy);
	if (stream.kind == STREAM_TERMINAL)
		examine_terminal(&stream, copy);
	close(copy);
	return stream;
}

void stream_drop_error(const struct remote *remote, uint64_t fd)
{
	int copy = remote_copy_file(remote, (int)fd);

	socket_number(copy, SO_ERROR);
	close(copy);
}
