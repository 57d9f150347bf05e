#include "record/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>

#include "base/string.h"
#include "base/sys.h"
#include "record/own_plan.h"
#include "trace/write/file.h"

bool snapshot_thread_lives(const struct session_thread *slot)
{
	return slot->pid == sys(getpid) &&
	       (!slot->tid || sys(tgkill, slot->pid, slot->tid, 0) != -ESRCH);
}

/* Leaves @name as it is if the thread has gone. */
static void read_thread_name(const struct session_thread *slot, char name[16])
{
	char path[48], line[16 + 1];
	size_t length;

	string_format(path, sizeof(path), "/proc/self/task/%d/comm", slot->tid);
	length = sys_read_text(path, line, sizeof(line));
	if (length)
		string_copy(name, length, line); /* without the newline */
}

static int list_threads(struct arena_copy *copy)
{
	int error = arena_copy_list_threads(copy);

	for (size_t i = 0; i < copy->thread_count; i++) {
		struct source_thread *thread = &copy->threads[i];

		if (snapshot_thread_lives(thread->ring.slot)) {
			read_thread_name(thread->ring.slot, thread->name);
			thread->seen_ns = UINT64_MAX;
		}
	}
	return error;
}

static int write_trace(struct arena_copy *copy, int fd)
{
	struct trace_file_sink file;
	struct pipeline_options options = { .map = &copy->map,
		                            .catalog = &own_catalog,
		                            .sink = &file.sink };
	struct pipeline pipeline;
	int error;

	trace_file_sink_plain(&file, fd);
	error = list_threads(copy) ?: pipeline_open(&pipeline, &options);
	if (!error) {
		pipeline_drain_copy(&pipeline, copy);
		pipeline_tell_missing(&pipeline);
		error = pipeline_close(&pipeline,
		                       (struct trace_run){ .command = program_invocation_name,
		                                           .reason = "latent_record_snapshot()",
		                                           .ending = TRACE_ENDING_SNAPSHOT });
		error = error ?: pipeline.error;
	}
	free(copy->threads);
	return error;
}

static int write_to(struct arena_copy *copy, const char *path, int flags)
{
	long fd = sys(openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | flags,
	              0600);
	int error;

	if (fd < 0)
		return (int)fd;
	error = write_trace(copy, (int)fd);
	fd = sys(close, fd);
	return error ?: (int)fd;
}

static bool may_replace(const char *path)
{
	uint64_t magic = 0;
	struct stat status;
	long fd;

	if (sys(newfstatat, AT_FDCWD, path, &status, 0) || !S_ISREG(status.st_mode) ||
	    !status.st_size)
		return true;
	fd = sys(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
	sys(read, fd, &magic, sizeof(magic));
	sys(close, fd);
	return magic == TRACE_MAGIC;
}

/* Devices, pipes and links are written through. */
int snapshot_write(struct arena_copy *copy, const char *path)
{
	char temporary[PATH_MAX];
	struct stat status;
	int error;

	if (!may_replace(path))
		return -EEXIST;
	status.st_mode = S_IFREG;
	sys(newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW);
	if (!S_ISREG(status.st_mode))
		return write_to(copy, path, O_TRUNC);
	if (string_format(temporary, sizeof(temporary), "%s.%llx.tmp", path,
	                  (unsigned long long)sys_now()) == sizeof(temporary) - 1)
		return -ENAMETOOLONG;
	error = write_to(copy, temporary, O_EXCL);
	error = error ?: (int)sys(renameat2, AT_FDCWD, temporary, AT_FDCWD, path, 0);
	if (error && error != -EEXIST)
		sys(unlinkat, AT_FDCWD, temporary, 0);
	return error;
}
