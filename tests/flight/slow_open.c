/* Preloaded into the recorder, which then cannot open slow.so until the file "go" is there. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int open(const char *path, int flags, ...)
{
	va_list arguments;
	int mode;

	va_start(arguments, flags);
	mode = va_arg(arguments, int);
	va_end(arguments);
	if (!strcmp(program_invocation_short_name, "latent") && strstr(path, "/slow.so")) {
		close((int)syscall(SYS_openat, AT_FDCWD, "asked", O_WRONLY | O_CREAT, 0600));
		while (access("go", F_OK))
			usleep(1000);
	}
	return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
