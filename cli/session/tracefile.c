#include "cli/session/tracefile.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "cli/base/message.h"
#include "heap/memory.h"

#define IN_USE (-2)
#define LEAST_RESERVE (UINT64_C(64) << 20)
#define MOST_RESERVE (UINT64_C(1) << 30)

static char *folder_of(const char *path)
{
	return xasprintf("%.*s.", (int)(basename(path) - path), path);
}

/*
 * The file may not exist yet, so its lock is on a byte of its folder that its name picks. That
 * leaves nothing behind. Returns a descriptor of the folder, or -1.
 */
static int find_lock(const char *path, struct flock *range)
{
	char *folder = folder_of(path);
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	uint64_t hash = 0;

	free(folder);
	for (const char *letter = basename(path); *letter; letter++)
		hash = (hash + (uint8_t)*letter) * UINT64_C(0x9e3779b97f4a7c15);
	*range = (struct flock){ .l_type = F_RDLCK, .l_start = (off_t)(hash >> 2), .l_len = 1 };
	return fd;
}

static bool is_locked_by_another(int fd, struct flock range)
{
	range.l_type = F_WRLCK;
	return !fcntl(fd, F_OFD_GETLK, &range) && range.l_type != F_UNLCK;
}

/* Closing is not enough: a child that another thread has forked shares the lock. */
static void unlock_name(int fd)
{
	fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_UNLCK });
	close(fd);
}

/*
 * A folder takes only shared locks: each taker then looks for another's. Returns a descriptor that
 * holds the lock, IN_USE, or -1 if the folder cannot be locked.
 */
static int lock_name(const char *path)
{
	struct flock range;
	int fd = find_lock(path, &range);

	fcntl(fd, F_OFD_SETLK, &range);
	if (!is_locked_by_another(fd, range))
		return fd;
	unlock_name(fd);
	return IN_USE;
}

/* A twentieth of the disk, within limits. One that is nearly full already keeps half of the rest.
 */
static uint64_t choose_reserve(int fd)
{
	struct statvfs disk;

	if (fstatvfs(fd, &disk))
		return 0;
	return min(
		min(max((uint64_t)disk.f_blocks / 20 * disk.f_frsize, LEAST_RESERVE), MOST_RESERVE),
		(uint64_t)disk.f_bavail * disk.f_frsize / 2);
}

bool tracefile_disk_is_low(const struct tracefile *trace)
{
	struct statvfs disk;

	return trace->reserve && !fstatvfs(trace->bytes.fd, &disk) &&
	       (uint64_t)disk.f_bavail * disk.f_frsize <= trace->reserve;
}

bool tracefile_open(struct tracefile *trace, const char *path)
{
	struct outfile *file = &trace->file;

	*trace = (struct tracefile){ 0 };
	if (!outfile_open(file, path, NULL, OUTFILE_TRACE))
		return false;
	trace->lock = file->target ? lock_name(file->target) : -1;
	if (trace->lock == IN_USE) {
		print_error("another latent is recording to %s\n"
		            "Wait for it to end, or choose another file with -o.",
		            path);
		outfile_discard(file);
		return false;
	}
	if (file->regular && fchmod(file->fd, 0600) && errno != EPERM)
		print_warning("cannot make %s private: %m", path);
	trace->reserve = file->regular ? choose_reserve(file->fd) : 0;
	trace->path = xstrdup(path);
	trace_file_sink_init(&trace->bytes, fcntl(file->fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
	return true;
}

void tracefile_commit(struct tracefile *trace)
{
	trace->named |= trace->file.target != NULL;
	if (trace->file.name && !outfile_commit(&trace->file))
		trace->failed = true;
}

bool tracefile_check(struct tracefile *trace, int error)
{
	if (error && !trace->failed)
		print_error(
			"cannot write %s: %s\n"
			"The trace ends here, and the program runs on. Make room, or choose another place with -o.",
			trace->path ?: "the table", strerror(-error));
	trace->failed |= error != 0;
	return !trace->failed;
}

/* The lock keeps out only latent. */
static void check_name(struct tracefile *trace)
{
	struct stat status;

	if (trace->failed || fstat(trace->bytes.fd, &status) || status.st_nlink)
		return;
	print_error("%s was removed or replaced during the recording, so the trace is lost",
	            trace->path);
	trace->failed = true;
}

bool tracefile_close(struct tracefile *trace, bool recorded)
{
	if (trace->named)
		check_name(trace);
	if (recorded || !trace->file.target || access(trace->path, F_OK))
		tracefile_commit(trace);
	else
		print_notice("nothing was recorded, so the older %s is left as it was",
		             trace->path);
	tracefile_discard(trace);
	return !trace->failed;
}

void tracefile_discard(struct tracefile *trace)
{
	if (!trace->path)
		return;
	outfile_discard(&trace->file);
	close(trace->bytes.fd);
	trace_file_sink_release(&trace->bytes);
	if (trace->lock >= 0)
		unlock_name(trace->lock);
	free(trace->path);
	trace->path = NULL;
}

/* Where a number goes: before the ending, if there is one. */
static int stem_length(const char *path)
{
	const char *dot = strrchr(path, '.');

	return (int)(dot && dot > basename(path) ? (size_t)(dot - path) : strlen(path));
}

char *snapshot_path(const char *path, uint64_t number)
{
	int stem = stem_length(path);

	return xasprintf("%.*s.%" PRIu64 "%s", stem, path, number, path + stem);
}

static bool is_in_use(const char *path)
{
	struct flock range;
	int fd = find_lock(path, &range);
	bool locked = is_locked_by_another(fd, range);

	close(fd);
	return locked;
}

bool tracefile_name_is_free(const char *path)
{
	return lstat(path, &(struct stat){ 0 }) && !is_in_use(path);
}

/* The path of the file called @name if it is a finished snapshot of @path, or NULL. */
static char *as_snapshot(const char *path, const char *name)
{
	size_t stem = (size_t)stem_length(basename(path));
	char *snapshot =
		snapshot_path(path, strlen(name) > stem ? strtoull(name + stem + 1, NULL, 10) : 0);

	if (!strcmp(basename(snapshot), name) && outfile_kind(snapshot) == OUTFILE_TRACE &&
	    !is_in_use(snapshot))
		return snapshot;
	free(snapshot);
	return NULL;
}

static char *make_folder(const char *path)
{
	for (unsigned number = 1;; number++) {
		char *folder = xasprintf("%.*s.old.%u", stem_length(path), path, number);

		if (!mkdir(folder, 0700) || errno != EEXIST)
			return folder;
		free(folder);
	}
}

void snapshots_set_aside(const char *path)
{
	char *here = folder_of(path), *folder = NULL;
	DIR *listing = opendir(here);
	bool moved = false;

	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		char *snapshot = as_snapshot(path, entry->d_name), *place;

		if (!snapshot)
			continue;
		folder = folder ?: make_folder(path);
		place = xasprintf("%s/%s", folder, entry->d_name);
		moved |= !rename(snapshot, place);
		free(place);
		free(snapshot);
	}
	if (moved)
		print_notice("the snapshots of an earlier recording are now in %s/", folder);
	if (listing)
		closedir(listing);
	free(folder);
	free(here);
}
