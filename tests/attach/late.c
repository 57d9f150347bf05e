/*
 * Preloaded into the command, this makes the thread that the file "late" names look like one that
 * gets no CPU. It seems to stop only when another thread has been let go, which removes the file.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define DETACH 17

static id_t late_thread(void)
{
	FILE *file = fopen("late", "re");
	char text[16] = "";

	if (file && (!fgets(text, sizeof(text), file) | fclose(file)))
		return 0;
	return (id_t)strtoul(text, NULL, 10);
}

int waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
	int (*real)(idtype_t, id_t, siginfo_t *, int) = dlsym(RTLD_NEXT, "waitid");

	return id == late_thread() ? 0 : real(type, id, info, options);
}

long ptrace(int request, int tid, void *address, void *data)
{
	long (*real)(int, int, void *, void *) = dlsym(RTLD_NEXT, "ptrace");

	if (request == DETACH)
		unlink("late");
	return real(request, tid, address, data);
}
