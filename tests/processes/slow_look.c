/* Preloaded into the recorder: its first look for ended threads makes "looking", and takes long. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

long syscall(long number, ...)
{
	long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall"), words[6];
	va_list arguments;

	va_start(arguments, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(arguments, long);
	va_end(arguments);
	if (!strcmp(program_invocation_short_name, "latent") && number == SYS_tgkill &&
	    !mkdir("looking", 0700))
		usleep(300000);
	return next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
