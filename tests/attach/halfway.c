/*
 * A single thread that blocks in one call on descriptor 0, where the test leaves it half done. It
 * prints "0" before. Afterwards it prints the result and, for a socket, the error that is pending.
 * SIGUSR1 has a handler with SA_RESTART, and SIGPIPE kills.
 *
 * usage: halfway read | readv | peek | waitall | recvmmsg | write | send | close
 */
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "check.h"

#define WANTED 10
#define MESSAGES 3

static char bytes[32 << 20];

static bool is(const char *way, const char *name)
{
	return !strcmp(way, name);
}

static long receive_messages(void)
{
	struct mmsghdr messages[MESSAGES] = { 0 };
	struct iovec pieces[MESSAGES];

	for (size_t i = 0; i < MESSAGES; i++) {
		pieces[i] = (struct iovec){ bytes + i, 1 };
		messages[i].msg_hdr = (struct msghdr){ .msg_iov = pieces + i, .msg_iovlen = 1 };
	}
	return recvmmsg(0, messages, MESSAGES, 0, NULL);
}

/* Only the last close lingers. A byte says that the test has closed its copy. */
static long linger(void)
{
	CHECK_EQ(read(0, &(char){ 0 }, 1), 1);
	CHECK(!setsockopt(0, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 600 },
	                  sizeof(struct linger)));
	while (send(0, bytes, sizeof(bytes), MSG_DONTWAIT) > 0)
		;
	return close(0);
}

KEEP long call(const char *way)
{
	if (is(way, "read"))
		return read(0, bytes, 64);
	if (is(way, "readv"))
		return readv(0, (struct iovec[]){ { bytes, 4 }, { bytes + 4, 60 } }, 2);
	if (is(way, "peek"))
		return recv(0, bytes, 64, MSG_PEEK);
	if (is(way, "waitall"))
		return recv(0, bytes, WANTED, MSG_WAITALL);
	if (is(way, "recvmmsg"))
		return receive_messages();
	if (is(way, "write"))
		return write(0, bytes, sizeof(bytes));
	return is(way, "send") ? send(0, bytes, sizeof(bytes), 0) : linger();
}

static void on_signal(int number)
{
	(void)number;
}

int main(int argc, char **argv)
{
	int pending = 0;
	long result;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	signal(SIGUSR1, on_signal);
	signal(SIGPIPE, SIG_DFL);
	CHECK(puts("0") >= 0 && !fflush(stdout));
	result = call(argv[argc - 1]);
	result = result < 0 ? -errno : result;
	getsockopt(0, SOL_SOCKET, SO_ERROR, &pending, &(socklen_t){ sizeof(pending) });
	printf("%ld %d %s\n", result, pending, bytes);
	return 0;
}
