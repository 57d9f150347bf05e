#include "cli/session/describe.h"

#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/session/counter.h"
#include "cli/session/ticker.h"
#include "cli/session/timebase.h"

static void read_cpu_name(char name[128])
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	char line[256];

	name[0] = 0;
	while (file && fgets(line, sizeof(line), file))
		if (sscanf(line, "model name : %127[^\n]", name) == 1)
			break;
	if (file)
		fclose(file);
}

static const char *clock_name(enum session_clock clock)
{
	if (clock == SESSION_CLOCK_COUNTER)
		return counter_clocksource;
	return clock == SESSION_CLOCK_TICK ? "tick" : "monotonic";
}

void describe_run(struct trace_writer *writer, const char *command, const char *options,
                  enum session_clock clock)
{
	struct utsname machine = { 0 };
	char cpu[128], system[256];

	uname(&machine);
	read_cpu_name(cpu);
	snprintf(system, sizeof(system), "%s %s %s", machine.sysname, machine.release,
	         machine.machine);
	trace_writer_run(writer, &(struct trace_run){
					 .command = command,
					 .host = machine.nodename,
					 .cpu = cpu,
					 .system = system,
					 .recorder = "latent " LATENT_VERSION,
					 .options = options,
					 .clock = clock_name(clock),
					 .resolution_ns = clock == SESSION_CLOCK_TICK ? TICK_NS : 1,
					 .start_ns = clock_ns(CLOCK_MONOTONIC),
					 .start_unix_ns = clock_ns(CLOCK_REALTIME),
					 .cpus = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN),
				 });
}
