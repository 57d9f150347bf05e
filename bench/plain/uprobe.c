/*
 * Runs a command under a uprobe and its return probe, which only count: the least that perf or
 * bpftrace can cost. They are the command's alone, and end with it. Exits with 77 if it may not.
 *
 * usage: uprobe OFFSET PROGRAM ARGUMENT...
 */
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOT_ALLOWED 77

static int open_probe(const char *path, uint64_t offset, int at_return)
{
	FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
	struct perf_event_attr probe = { .size = sizeof(probe),
		                         .config = (uint64_t)at_return,
		                         .config1 = (uintptr_t)path,
		                         .config2 = offset };
	char type[16];

	if (!file || !fgets(type, sizeof(type), file))
		exit(NOT_ALLOWED);
	fclose(file);
	probe.type = (uint32_t)strtoul(type, NULL, 10);
	return (int)syscall(SYS_perf_event_open, &probe, 0, -1, -1, 0);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	for (int at_return = 0; at_return < 2; at_return++)
		if (open_probe(argv[2], strtoull(argv[1], NULL, 0), at_return) < 0)
			return NOT_ALLOWED;
	execv(argv[2], argv + 2);
	return 1;
}
