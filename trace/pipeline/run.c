/* Describes the machine that a recording is made on. */
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "trace/pipeline/catalog.h"

static void read_cpu_name(char name[128])
{
	FILE *file = fopen("/proc/cpuinfo", "rce");
	char line[256];

	name[0] = 0;
	while (file && fgets(line, sizeof(line), file))
		if (sscanf(line, "model name : %127[^\n]", name) == 1)
			break;
	if (file)
		fclose(file);
}

void catalog_describe_run(struct catalog_run *run, const char *recorder, const char *clock)
{
	struct utsname machine = { 0 };

	uname(&machine);
	read_cpu_name(run->cpu);
	snprintf(run->recorder, sizeof(run->recorder), "%s", recorder);
	snprintf(run->clock, sizeof(run->clock), "%s", clock);
	snprintf(run->host, sizeof(run->host), "%s", machine.nodename);
	snprintf(run->system, sizeof(run->system), "%s %s %s", machine.sysname, machine.release,
	         machine.machine);
	run->cpus = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
}
