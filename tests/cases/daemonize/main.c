/* Detaches with a double fork, closes every descriptor but one pipe, reuses the
   low numbers for a scratch file, and reports to the original process. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

KEEP long serve(long x)
{
	return x + 5;
}

KEEP void detach(int keep)
{
	CHECK(setsid() > 0);
	pid_t pid = fork();
	if (pid)
		_exit(pid < 0);
	CHECK(chdir("/") == 0);
	umask(0777);
	for (int fd = 0; fd < 4096; fd++)
		if (fd != keep)
			close(fd);
}

int main(void)
{
	int link[2], status;
	long x = 0;

	CHECK(pipe(link) == 0);
	pid_t pid = fork();
	CHECK(pid >= 0);
	if (pid == 0) {
		struct stat st;
		detach(link[1]);
		CHECK(memfd_create("scratch", 0) == 0);
		for (int i = 0; i < 64; i++)
			CHECK(dup(0) > 0);
		for (int i = 0; i < 100000; i++)
			x = serve(x);
		CHECK(fstat(0, &st) == 0 && st.st_size == 0);
		CHECK(write(link[1], &x, sizeof x) == sizeof x);
		return 0;
	}
	close(link[1]);
	CHECK(waitpid(pid, &status, 0) == pid && status == 0);
	CHECK(read(link[0], &x, sizeof x) == sizeof x && x == 500000);
	CHECK(read(link[0], &status, 1) == 0);
	printf("daemon said %ld\n", x);
	return 0;
}
