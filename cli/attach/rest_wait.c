/* Waits whose time limit starts again when they are restarted. */
#include "cli/attach/rest.h"
#include "cli/attach/restart.h"

#define URING_EXTENDED 8     /* the fifth argument is a structure that points to the limit */
#define URING_OTHER_FORMS 96 /* but the limit is absolute, or lies in a registered area */
#define URING_TIMEOUT 2      /* that pointer's word */

enum limit_form {
	LIMIT_MILLISECONDS,
	LIMIT_TIMESPEC,
	LIMIT_URING,
	LIMIT_RECEIVING, /* a socket's SO_RCVTIMEO, or a terminal's VTIME */
	LIMIT_SENDING,
};

static const struct timed_wait {
	long number;
	enum limit_form form;
	unsigned at; /* the argument */
} timed_waits[] = {
#ifdef SYS_epoll_wait
	{ SYS_epoll_wait, LIMIT_MILLISECONDS, 3 },
#endif
	{ SYS_epoll_pwait, LIMIT_MILLISECONDS, 3 }, { SYS_epoll_pwait2, LIMIT_TIMESPEC, 3 },
	{ SYS_rt_sigtimedwait, LIMIT_TIMESPEC, 2 }, { SYS_semtimedop, LIMIT_TIMESPEC, 3 },
	{ SYS_io_getevents, LIMIT_TIMESPEC, 4 },    { SYS_io_pgetevents, LIMIT_TIMESPEC, 4 },
	{ SYS_io_uring_enter, LIMIT_URING, 4 },     { SYS_accept, LIMIT_RECEIVING, 0 },
	{ SYS_accept4, LIMIT_RECEIVING, 0 },        { SYS_read, LIMIT_RECEIVING, 0 },
	{ SYS_readv, LIMIT_RECEIVING, 0 },          { SYS_recvfrom, LIMIT_RECEIVING, 0 },
	{ SYS_recvmsg, LIMIT_RECEIVING, 0 },        { SYS_recvmmsg, LIMIT_RECEIVING, 0 },
	{ SYS_connect, LIMIT_SENDING, 0 },          { SYS_write, LIMIT_SENDING, 0 },
	{ SYS_writev, LIMIT_SENDING, 0 },           { SYS_sendto, LIMIT_SENDING, 0 },
	{ SYS_sendmsg, LIMIT_SENDING, 0 },          { SYS_sendfile, LIMIT_SENDING, 0 },
	{ SYS_sendmmsg, LIMIT_SENDING, 0 },         { SYS_pwritev2, LIMIT_SENDING, 0 },
	{ SYS_preadv2, LIMIT_RECEIVING, 0 },
};

static const struct timed_wait *find_wait(long number)
{
	for (size_t i = 0; i < ARRAY_SIZE(timed_waits); i++)
		if (timed_waits[i].number == number)
			return &timed_waits[i];
	return NULL;
}

static uint64_t timespec_at(const struct remote *remote, uint64_t address)
{
	struct timespec limit;

	if (!address || !remote_read(remote, address, &limit, sizeof(limit)))
		return NO_TIMEOUT;
	return timeout_ns(limit.tv_sec, limit.tv_nsec);
}

static bool read_uring(struct rest_data *data, const struct remote *remote,
                       const struct proc_syscall *call)
{
	return (call->arguments[3] & (URING_EXTENDED | URING_OTHER_FORMS)) == URING_EXTENDED &&
	       remote_read(remote, call->arguments[4], data->uring, sizeof(data->uring));
}

uint64_t timeout_of(const struct remote *remote, const struct proc_syscall *call)
{
	const struct timed_wait *wait = find_wait(call->number);
	struct rest_data data;
	uint64_t argument;

	if (!wait)
		return NO_TIMEOUT;
	argument = call->arguments[wait->at];
	switch (wait->form) {
	case LIMIT_MILLISECONDS:
		return (int)argument < 0 ? NO_TIMEOUT : (uint32_t)argument * NSEC_PER_MSEC;
	case LIMIT_TIMESPEC:
		return timespec_at(remote, argument);
	case LIMIT_URING:
		return timespec_at(remote,
		                   read_uring(&data, remote, call) ? data.uring[URING_TIMEOUT] : 0);
	case LIMIT_RECEIVING:
		return stream_of(remote, argument).receive_ns;
	default:
		return stream_of(remote, argument).send_ns;
	}
}

/* With VMIN, a terminal's limit begins with the first byte. */
bool timeout_runs(const struct remote *remote, const struct proc_syscall *call, long result)
{
	if (result == -ERESTARTSYS && (call->number == SYS_read || call->number == SYS_readv))
		return !stream_of(remote, call->arguments[0]).low_water;
	return result == -EINTR || result == -ERESTARTNOHAND;
}

/*
 * The limit is no argument, so the thread polls, and makes its call if that succeeds. A terminal's
 * read may have been one to restart after a handler, which no poll does.
 */
static void poll_first(struct rest *rest, const struct remote *remote, enum limit_form form)
{
	bool is_terminal = stream_of(remote, rest->call.arguments[0]).kind == STREAM_TERMINAL;

	rest->poll = (struct rest_poll){ .events = form == LIMIT_SENDING ? POLLOUT : POLLIN,
		                         .outlasts_signals = is_terminal };
	if (!is_terminal)
		rest->timed_out = rest->call.number == SYS_connect ? -EINPROGRESS : -EAGAIN;
}

void rest_of_wait(struct rest *rest, const struct remote *remote, uint64_t left_ns,
                  struct rest_places places)
{
	const struct timed_wait *wait = find_wait(rest->call.number);
	uint64_t *argument = &rest->call.arguments[wait->at];
	uint64_t timeout = places.data + offsetof(struct rest_data, timeout);

	rest->data.timeout = (struct timespec){ (time_t)(left_ns / NSEC_PER_SEC),
		                                (long)(left_ns % NSEC_PER_SEC) };
	switch (wait->form) {
	case LIMIT_MILLISECONDS:
		*argument = (left_ns + NSEC_PER_MSEC - 1) / NSEC_PER_MSEC;
		break;
	case LIMIT_TIMESPEC:
		*argument = timeout;
		break;
	case LIMIT_URING:
		read_uring(&rest->data, remote, &rest->call);
		rest->data.uring[URING_TIMEOUT] = timeout;
		*argument = places.data + offsetof(struct rest_data, uring);
		break;
	default:
		if (!rest->done)
			poll_first(rest, remote, wait->form);
		rest->poll.timed = true;
	}
}
