/* For the fault injector: it does not link the library. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

#include "check.h"

KEEP int save_record(int id)
{
	return id;
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

/* With an argument, it starts a thread and then loads that library. */
int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc > 1)
		CHECK(!pthread_create(&thread, NULL, idle, NULL) && dlopen(argv[1], RTLD_NOW));
	for (int i = 1; i <= 6; i++) {
		int result = save_record(i);

		printf("%d%s ", result, result < 0 && errno == EIO ? ":EIO" : "");
	}
	return 0;
}
