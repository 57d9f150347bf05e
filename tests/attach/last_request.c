/*
 * Preloaded into the command, this kills its ptrace process as soon as request number LAST_REQUEST
 * has returned, and leaves a file "killed". With SEND_SIGNAL set, it sends SIGUSR2 to the target
 * instead. With ONLY_SETS, just those that set registers count. All go to the kernel as they are.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "check.h"

#define DETACH 17
#define SET_REGISTERS 0x4205 /* PTRACE_SETREGSET, whose header declares ptrace() otherwise */

static long (*real_ptrace)(int, int, void *, void *);
static long *left; /* shared, since one command starts several such processes */

__attribute__((constructor)) static void start(void)
{
	const char *last = getenv("LAST_REQUEST");

	real_ptrace = dlsym(RTLD_NEXT, "ptrace");
	left = mmap(NULL, sizeof(*left), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(last && real_ptrace && left != MAP_FAILED);
	*left = strtol(last, NULL, 10);
}

/*
 * After a detach the kernel restarts the call by itself. A signal that comes between its decision
 * and the call is handled first and ends no wait, as is one that comes just before any call.
 */
static bool counts(int request)
{
	if (getenv("SEND_SIGNAL") && request == DETACH)
		return false;
	return request == SET_REGISTERS || !getenv("ONLY_SETS");
}

long ptrace(int request, int tid, void *address, void *data)
{
	long result = real_ptrace(request, tid, address, data);

	if (counts(request) && !--*left) {
		CHECK(creat("killed", 0600) >= 0);
		CHECK(getenv("SEND_SIGNAL") ? !kill(tid, SIGUSR2) : !raise(SIGKILL));
	}
	return result;
}
