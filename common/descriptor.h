/* A message of one byte that carries one descriptor through a Unix socket. */
#ifndef COMMON_DESCRIPTOR_H
#define COMMON_DESCRIPTOR_H

#include <sys/socket.h>

struct descriptor_message {
	struct msghdr message;
	struct iovec piece;
	char byte;
	struct {
		size_t length; /* these three are a struct cmsghdr */
		int level, type;
		int fd;
	} control;
};

/* To receive, give -1, which stays if no descriptor comes. */
static inline void descriptor_message_init(struct descriptor_message *parcel, int fd)
{
	parcel->byte = 0;
	parcel->piece = (struct iovec){ &parcel->byte, 1 };
	parcel->control =
		(__typeof__(parcel->control)){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS, fd };
	parcel->message = (struct msghdr){ .msg_iov = &parcel->piece,
		                           .msg_iovlen = 1,
		                           .msg_control = &parcel->control,
		                           .msg_controllen = sizeof(parcel->control) };
}

#endif
