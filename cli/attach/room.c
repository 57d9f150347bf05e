#include "cli/attach/room.h"

#include <limits.h>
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

/* Finds the line that starts with @label, and reads the number after it. Frees @path. */
static uint64_t read_number(char *path, const char *label, int base)
{
	char line[256], *end;
	uint64_t number = UINT64_MAX;
	FILE *in = fopen(path, "re");

	while (in && fgets(line, sizeof(line), in)) {
		if (strncmp(line, label, strlen(label)) != 0)
			continue;
		number = strtoull(line + strlen(label), &end, base);
		number =
			end == line + strlen(label) ? UINT64_MAX : number; /* a word for no limit */
		break;
	}
	if (in)
		fclose(in);
	free(path);
	return number;
}

/* How far the status's line @use is below the @limit. */
static uint64_t room_under(int pid, const char *limit, const char *use)
{
	uint64_t most = read_number(xasprintf("/proc/%d/limits", pid), limit, 10);

	return most - min(most, status_bytes(pid, use));
}

/* Nothing shows MCL_FUTURE, but nearly all of a process that has called mlockall() is locked. */
static uint64_t room_to_lock(int pid)
{
	if (status_bytes(pid, "VmLck") < status_bytes(pid, "VmSize") / 2 ||
	    read_number(xasprintf("/proc/%d/status", pid), "CapEff:", 16) & CAP_IPC_LOCK_BIT)
		return UINT64_MAX;
	return room_under(pid, "Max locked memory", "VmLck");
}

static uint64_t room_to_map(int pid, const char *use)
{
	return room_under(pid, "Max address space", use);
}

/* The kernel can drop cached files, so only anonymous and shared memory count as used. */
static uint64_t room_in_folder(const char *folder, const char *file, const char *anonymous,
                               const char *shared)
{
	uint64_t most = read_number(xasprintf("%s/%s", folder, file), "", 10);
	uint64_t used = read_number(xasprintf("%s/memory.stat", folder), anonymous, 10);
	uint64_t more = read_number(xasprintf("%s/memory.stat", folder), shared, 10);

	if (used == UINT64_MAX)
		return UINT64_MAX;
	return most - min(most, used + (more == UINT64_MAX ? 0 : more));
}

/* The rings are charged to the process that fills them. Any of its groups may have the limit. */
static uint64_t room_in_cgroup(int pid)
{
	char *list = xasprintf("/proc/%d/cgroup", pid), line[PATH_MAX];
	uint64_t room = UINT64_MAX;
	FILE *in = fopen(list, "re");

	while (in && fgets(line, sizeof(line), in)) {
		bool old = strstr(line, ":memory:/");
		char *path = old || !strncmp(line, "0::/", 4) ? strchr(line, '/') : NULL;

		for (char *end = path ? strchrnul(path, '\n') : NULL; end;
		     end = strrchr(path, '/')) {
			char *folder;

			*end = '\0';
			folder = xasprintf("/sys/fs/cgroup%s%s", old ? "/memory" : "", path);
			room = min(room,
			           old ? room_in_folder(folder, "memory.limit_in_bytes",
			                                "total_rss ", "total_shmem ")
			               : room_in_folder(folder, "memory.max", "anon ", "shmem "));
			free(folder);
		}
	}
	if (in)
		fclose(in);
	free(list);
	return room;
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
	/* A flight recorder's rings keep their size for as long as two of them fit. */
	if (config->overwrite)
		config->ring_blocks = min(config->ring_blocks, config->blocks / 2);
	else
		config->ring_blocks = max(config->ring_blocks / 2, 2U);
	return true;
}

/* The process keeps at least as much as latent takes. */
static bool fits(int pid, uint64_t needed, uint64_t room, const char *limit)
{
	if (needed <= room / 2)
		return true;
	print_error("process %d has %s left under its %s, and a recording would take %s of that\n"
	            "latent takes at most half. Raise the limit, or give a smaller --buffer.",
	            pid, format_size(room).text, limit, format_size(needed).text);
	return false;
}

/* The arena is shared and never locked, so it counts neither as data nor as locked. A cgroup is
 * charged for its rings: the rest stays mostly untouched. */
bool room_fit_arena(const struct remote *remote, struct session_config *config, bool chosen)
{
	int pid = remote->view;
	uint64_t runtime = TABLE_BYTES + (remote->control_address ? 0 : LIBRARY_BYTES);
	uint64_t in_cgroup = room_in_cgroup(pid);
	uint64_t share = min(room_to_map(pid, "VmPeak"), in_cgroup) / 4;

	share = min(share, in_cgroup / 2 - min(runtime, in_cgroup / 2));
	while (session_size(config) > share && halve(config, chosen))
		;
	return fits(pid, session_size(config) + runtime, room_to_map(pid, "VmSize"), "RLIMIT_AS") &&
	       fits(pid, runtime, room_under(pid, "Max data size", "VmData"), "RLIMIT_DATA") &&
	       fits(pid, runtime, room_to_lock(pid), "RLIMIT_MEMLOCK") &&
	       fits(pid, (uint64_t)config->blocks * BLOCK_SIZE + runtime, in_cgroup,
	            "cgroup's memory limit");
}
