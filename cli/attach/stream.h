/* What a process's descriptor is open on, as far as that decides when a transfer returns. */
#ifndef CLI_ATTACH_STREAM_H
#define CLI_ATTACH_STREAM_H

#include "cli/attach/remote.h"

#define NO_TIMEOUT UINT64_MAX

struct stream {
	enum {
		STREAM_NONE, /* a file, or what cannot be told */
		STREAM_PIPE,
		STREAM_SOCKET,
		STREAM_TERMINAL,
		STREAM_ENDLESS, /* /dev/zero and its like */
		STREAM_DEVICE,
	} kind;
	bool is_known; /* whether the rest could be found out, which takes Linux 5.6 */
	bool never_blocks;
	bool has_hung_up;
	int domain, type;
	int low_water;                /* the bytes that a read waits for: SO_RCVLOWAT or VMIN */
	uint64_t receive_ns, send_ns; /* a socket's time limits, or VTIME; or NO_TIMEOUT */
};

struct stream stream_of(const struct remote *remote, uint64_t fd);

/* Clears the error that a socket keeps for its next call. */
void stream_drop_error(const struct remote *remote, uint64_t fd);

/* NO_TIMEOUT if that is as good as for ever. */
uint64_t timeout_ns(time_t seconds, long nanoseconds);

#endif
