#include "cli/attach/room.h"

#include <stdio.h>
#include <string.h>

#include "cli/base/message.h"
#include "cli/base/procfs.h"
#include "cli/base/units.h"
#include "cli/toolchain/install.h"

#define MEGABYTE (UINT64_C(1) << 20)
#define LIBRARY_BYTES MEGABYTE            /* with the loader */
#define TABLE_BYTES (5 * MEGABYTE / 4)    /* the first edges and a few thousand sites */
#define LARGE_SPACE_BYTES (96 * MEGABYTE) /* mapped for a moment, while it is reserved */
#define FEWEST_BLOCKS 8U
#define CAP_IPC_LOCK_BIT (1U << 14)

static uint64_t status_bytes(int pid, const char *name)
{
	return (uint64_t)proc_status_number(pid, name) << 10;
}

/* Finds the line that starts with @label, and reads the number after it as @format says. */
static uint64_t read_number(int pid, const char *file, const char *label, const char *format)
{
	char *path = xasprintf("/proc/%d/%s", pid, file), line[256];
	unsigned long long number = UINT64_MAX;
	FILE *in = fopen(path, "re");

	while (in && fgets(line, sizeof(line), in))
		if (!strncmp(line, label, strlen(label)) &&
		    sscanf(line + strlen(label), format, &number) == 1)
			break;
	if (in)
		fclose(in);
	free(path);
	return number;
}

/* How far the status's line @use is below the @limit. */
static uint64_t room_under(int pid, const char *limit, const char *use)
{
	uint64_t most = read_number(pid, "limits", limit, "%llu");

	return most - min(most, status_bytes(pid, use));
}

/* Nothing shows MCL_FUTURE, but nearly all of a process that has called mlockall() is locked. */
static uint64_t room_to_lock(int pid)
{
	if (status_bytes(pid, "VmLck") < status_bytes(pid, "VmSize") / 2 ||
	    read_number(pid, "status", "CapEff:", "%llx") & CAP_IPC_LOCK_BIT)
		return UINT64_MAX;
	return room_under(pid, "Max locked memory", "VmLck");
}

static uint64_t room_to_map(int pid, const char *use)
{
	return room_under(pid, "Max address space", use);
}

char *room_choose_runtime(int pid)
{
	bool ample = min(room_to_map(pid, "VmPeak"), room_to_lock(pid)) >= LARGE_SPACE_BYTES;

	return ample ? install_attached() : install_runtime();
}

static bool halve(struct session_config *config, bool chosen)
{
	bool blocks_can_go = !chosen && config->blocks / 2 >= FEWEST_BLOCKS;
	size_t edge_bytes = session_edge_limit(config) * sizeof(uint64_t);

	if (config->edge_shift < SESSION_MAX_EDGE_SHIFT &&
	    (!blocks_can_go || edge_bytes > (size_t)config->blocks * BLOCK_SIZE / 8)) {
		config->edge_shift++;
		return true;
	}
	if (!blocks_can_go)
		return false;
	config->blocks /= 2;
	config->threads = min(config->threads, config->blocks / 4 * 3);
	/* The user has chosen the size of a flight recorder's rings. */
	if (!config->overwrite)
		config->ring_blocks = max(config->ring_blocks / 2, 2U);
	return true;
}

/* The process keeps at least as much as latent takes. */
static bool fits(int pid, uint64_t needed, uint64_t room, const char *limit)
{
	if (needed <= room / 2)
		return true;
	print_error(
		"process %d has %s left under its %s, and a recording would take %s of that\n"
		"latent takes at most half. Raise the limit with `prlimit`, or give a smaller --buffer or --ring.",
		pid, format_size(room).text, limit, format_size(needed).text);
	return false;
}

/* The arena is shared and never locked, so it counts only as address space. */
bool room_fit_arena(const struct remote *remote, struct session_config *config, bool chosen)
{
	int pid = remote->view;
	uint64_t runtime = TABLE_BYTES + (remote->control_address ? 0 : LIBRARY_BYTES);
	uint64_t share = room_to_map(pid, "VmPeak") / 4;

	while (session_size(config) > share &&
	       halve(config,
	             chosen || (config->overwrite && config->blocks / 4 < config->ring_blocks)))
		;
	return fits(pid, session_size(config) + runtime, room_to_map(pid, "VmSize"), "RLIMIT_AS") &&
	       fits(pid, runtime, room_under(pid, "Max data size", "VmData"), "RLIMIT_DATA") &&
	       fits(pid, runtime, room_to_lock(pid), "RLIMIT_MEMLOCK");
}
