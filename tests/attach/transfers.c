/*
 * A single thread that makes one kind of large transfer again and again, with a child at the other
 * end. No call may come back short, and no byte may be lost or repeated. It ends with its input.
 *
 * usage: transfers write | writev | send | sendmsg | sendmmsg | zerocopy | sendfile
 *        transfers recv | recvmsg | zero | random
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "check.h"

#define SIZE (1 << 20)
#define PART 70001

static char pattern[SIZE], buffer[SIZE];
static int ends[2], file;

static bool is(const char *way, const char *name)
{
	return !strcmp(way, name);
}

static ssize_t send_messages(struct iovec pieces[3])
{
	struct mmsghdr messages[] = { { { .msg_iov = pieces, .msg_iovlen = 1 }, 0 },
		                      { { .msg_iov = pieces + 1, .msg_iovlen = 2 }, 0 },
		                      { { .msg_iov = pieces, .msg_iovlen = 3 }, 0 } };

	CHECK_EQ(sendmmsg(ends[1], messages, 3, 0), 3);
	CHECK_EQ(messages[0].msg_len + messages[1].msg_len, SIZE);
	return messages[2].msg_len;
}

/* The notices that the pages are free again would fill the socket. */
static ssize_t send_pages(void)
{
	while (!recv(ends[1], NULL, 0, MSG_ERRQUEUE))
		;
	return send(ends[1], pattern, SIZE, MSG_ZEROCOPY);
}

static void connect_over_tcp(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	int server = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	ends[1] = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(!setsockopt(ends[1], SOL_SOCKET, SO_ZEROCOPY, &(int){ 1 }, sizeof(int)) &&
	      !setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){ PART }, sizeof(int)));
	CHECK(!bind(server, (void *)&address, size) && !listen(server, 1) &&
	      !getsockname(server, (void *)&address, &size) &&
	      !connect(ends[1], (void *)&address, size));
	ends[0] = accept(server, NULL, NULL);
}

KEEP ssize_t transfer(const char *way)
{
	char *bytes = strstr(way, "recv") ? buffer : pattern;
	struct iovec pieces[] = { { bytes, PART },
		                  { bytes + PART, 0 },
		                  { bytes + PART, SIZE - PART } };
	struct msghdr message = { .msg_iov = pieces, .msg_iovlen = 3 };

	if (is(way, "write"))
		return write(ends[1], pattern, SIZE);
	if (is(way, "writev"))
		return writev(ends[1], pieces, 3);
	if (is(way, "send"))
		return send(ends[1], pattern, SIZE, 0);
	if (is(way, "sendmsg"))
		return sendmsg(ends[1], &message, 0);
	if (is(way, "sendmmsg"))
		return send_messages(pieces);
	if (is(way, "zerocopy"))
		return send_pages();
	if (is(way, "sendfile"))
		return sendfile(ends[1], file, &(off_t){ 0 }, SIZE);
	if (is(way, "recv"))
		return recv(ends[1], buffer, SIZE, MSG_WAITALL);
	if (is(way, "recvmsg"))
		return recvmsg(ends[1], &message, MSG_WAITALL);
	return is(way, "zero") ? read(file, buffer, SIZE) : getrandom(buffer, SIZE, 0);
}

/* In small parts, so that the parent is nearly always in the middle of a call. */
static void be_other_end(bool sends)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	close(ends[1]);
	for (size_t at = 0;; usleep(200)) {
		size_t most = SIZE - at < PART ? SIZE - at : PART;
		ssize_t size = sends ? send(ends[0], pattern + at, most, MSG_NOSIGNAL)
		                     : read(ends[0], buffer, most);

		if (size <= 0)
			_exit(!sends && at);
		CHECK(sends || !memcmp(buffer, pattern + at, (size_t)size));
		at = (at + (size_t)size) % SIZE;
	}
}

int main(int argc, char **argv)
{
	const char *way = argv[argc - 1];
	bool receives = strstr(way, "recv");
	int status;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	for (unsigned i = 0; i < SIZE; i++)
		pattern[i] = (char)(i * 2654435761U >> 24);
	file = is(way, "zero") ? open("/dev/zero", O_RDONLY) : memfd_create("pattern", 0);
	CHECK(is(way, "zero") || write(file, pattern, SIZE) == SIZE);
	CHECK(!(strstr(way, "write") ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)));
	if (is(way, "zerocopy"))
		connect_over_tcp();
	if (!fork())
		be_other_end(receives);
	close(ends[0]);
	CHECK(puts("0") >= 0 && !fflush(stdout));
	while (!poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 0)) {
		CHECK_EQ(transfer(way), SIZE);
		CHECK(!receives || !memcmp(buffer, pattern, SIZE));
		memset(buffer, 0, receives ? SIZE : 0);
	}
	close(ends[1]);
	CHECK(wait(&status) > 0 && !status);
	return 0;
}
