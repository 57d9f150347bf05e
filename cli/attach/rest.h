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

#include "abi/borrow.h"
#include "cli/attach/stream.h"
#include "cli/base/procfs.h"

#define MAX_PIECES 1024 /* the kernel's limit on an array of struct iovec */
#define MAX_STEPS 3

/* What the steps' arguments may point to. */
struct rest_data {
	struct timespec timeout;
	union {
		struct msghdr message;
		uint64_t uring[3];
	};
};

struct rest {
	struct proc_syscall call; /* the last step */
	int64_t done, timed_out;  /* as in struct resume_frame */

	/* With @events, the thread first polls the call's descriptor. */
	struct rest_poll {
		short events;
		short failures; /* these end the call, unless there is @input to be had */
		bool input;
		bool timed;
		bool outlasts_signals;
	} poll;

	/* With @left, it then sends the pieces, which are the rest of a message of sendmmsg(). */
	struct rest_message {
		uint64_t length_at, sent, left;
	} message;

	struct rest_data data;
	size_t piece_count;
	struct iovec pieces[MAX_PIECES];
};

/* Where the struct resume_frame, the data and the pieces will lie in the process. */
struct rest_places {
	uint64_t frame, data, pieces;
};

/* Whether such a call may have moved a part by the time that it blocks. */
bool is_transfer(const struct proc_syscall *call);

/* Whether a thread that is blocked in it could not finish it exactly after a stop. */
bool is_uninterruptible(const struct remote *remote, const struct proc_syscall *call);

/* The time limit of a call that the kernel would not keep over a restart, or NO_TIMEOUT. */
uint64_t timeout_of(const struct remote *remote, const struct proc_syscall *call);

/* Whether that limit is running, in a call that has moved nothing and stopped with @result. */
bool timeout_runs(const struct remote *remote, const struct proc_syscall *call, long result);

/* Changes rest->call, which has returned @done, to move the remainder. False if it was not cut. */
bool rest_of_transfer(struct rest *rest, const struct remote *remote, long done);

/* Changes rest->call, which has a timeout_of(), to wait for @left_ns. */
void rest_of_wait(struct rest *rest, const struct remote *remote, uint64_t left_ns,
                  struct rest_places places);

/* Has a transfer's arguments point to its data and pieces. */
void rest_link_transfer(struct rest *rest, struct rest_places places);

/* After all of those: writes what the thread is to do. */
void rest_write_steps(struct resume_step steps[MAX_STEPS], const struct rest *rest,
                      struct rest_places places);

#endif
