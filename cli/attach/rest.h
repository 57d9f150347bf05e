/*
 * What is left to do of a system call that a stop has cut.
 *
 * The kernel restarts most calls exactly. But a transfer returns what it has moved so far, and some
 * waits fail with EINTR and forget their deadline.
 */
#ifndef CLI_ATTACH_REST_H
#define CLI_ATTACH_REST_H

#include <poll.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "cli/attach/remote.h"
#include "cli/base/procfs.h"

#define NO_TIMEOUT UINT64_MAX
#define MAX_PIECES 1024 /* the kernel's limit on an array of struct iovec */

/* What the new call's arguments may point to. */
struct rest_data {
	struct timespec timeout;
	union {
		struct pollfd socket;
		struct msghdr message;
		uint64_t uring[3];
	};
};

struct rest {
	struct proc_syscall call;
	int64_t done, timed_out; /* as in struct resume_frame */
	struct rest_data data;
	size_t piece_count;
	struct iovec pieces[MAX_PIECES];
};

/* Where those two will lie in the process. */
struct rest_places {
	uint64_t data, pieces;
};

/* Whether such a call may have moved a part by the time that it blocks. */
bool is_transfer(const struct proc_syscall *call);

/* Whether it may also have done so in a way that cannot be continued. */
bool is_uninterruptible(const struct remote *remote, const struct proc_syscall *call);

/* The time limit of a call that the kernel would not keep over a restart, or NO_TIMEOUT. */
uint64_t timeout_of(const struct remote *remote, const struct proc_syscall *call);

/* Changes rest->call, which has returned @done, to move the remainder. False if it was not cut. */
bool rest_of_transfer(struct rest *rest, const struct remote *remote, long done);

/* Changes rest->call, which has a timeout_of(), to wait for @left_ns. */
void rest_of_wait(struct rest *rest, const struct remote *remote, uint64_t left_ns,
                  struct rest_places places);

/* Has a transfer's arguments point to its data and pieces. */
void rest_link_transfer(struct rest *rest, struct rest_places places);

/* getsockopt() at SOL_SOCKET, on the process's descriptor. */
bool socket_option(const struct remote *remote, uint64_t fd, int name, void *value, size_t size);

#endif
