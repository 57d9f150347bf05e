/* Sends and receives a few bytes through libc. */
#include <sys/socket.h>
#include <unistd.h>

#include "check.h"

int main(void)
{
	char room[32] = "what was here before";
	int ends[2];

	CHECK(!socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
	CHECK(write(ends[0], "hello, world", 5) == 5);
	CHECK(read(ends[1], room, sizeof(room)) == 5);
	CHECK(send(ends[0], "a\0b\ncd", 6, 0) == 6);
	CHECK(recv(ends[1], room, 4, MSG_TRUNC) == 6);
	CHECK(read(-1, room, sizeof(room)) == -1);
	return 0;
}
