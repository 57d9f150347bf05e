#include "cli/attach/children.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define STAT_PARENT 4
#define STAT_START 22

static bool maps_arena(int pid, ino_t inode)
{
	char *path = xasprintf("/proc/%d/maps", pid), *line = NULL;
	char *number = xasprintf(" %ju ", (uintmax_t)inode);
	FILE *file = fopen(path, "re");
	bool found = false;
	size_t size = 0;

	while (file && !found && getline(&line, &size, file) > 0)
		found = strstr(line, number) && strstr(line, "/memfd:latent ");
	if (file)
		fclose(file);
	free(line);
	free(number);
	free(path);
	return found;
}

pid_array children_find(ino_t inode, uint64_t since_ns)
{
	uint64_t since = since_ns / (NSEC_PER_SEC / (uint64_t)sysconf(_SC_CLK_TCK));
	pid_array all = proc_all(), children = { 0 };

	/* This command and its errands map it too. */
	array_for_each(pid, &all)
		if (proc_stat_number(*pid, STAT_START) >= since && *pid != getpid() &&
		    (int)proc_stat_number(*pid, STAT_PARENT) != getpid() && maps_arena(*pid, inode))
			array_push(&children, *pid);
	array_free(&all);
	return children;
}
