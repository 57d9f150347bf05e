#include "cli/session/quota.h"

#include <unistd.h>

#include "cli/base/message.h"
#include "cli/base/units.h"

#define BURST 20
#define TOKEN_NS (10 * NSEC_PER_SEC)
#define MAX_FILES 100

size_t quota_tokens(const struct quota *quota, uint64_t now_ns)
{
	uint64_t owed_ns = quota->full_ns - min(quota->full_ns, now_ns);

	return (BURST * TOKEN_NS - min(owed_ns, BURST * TOKEN_NS)) / TOKEN_NS;
}

void quota_spend(struct quota *quota, uint64_t now_ns)
{
	quota->full_ns = max(quota->full_ns, now_ns) + TOKEN_NS;
}

/* Someone may have moved it away to keep it, or put another in its place. */
static bool is_as_written(const struct quota_file *file)
{
	const struct stat *then = &file->status;
	struct stat now;

	return !lstat(file->path, &now) && now.st_dev == then->st_dev &&
	       now.st_ino == then->st_ino && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

static void remove_last(struct quota *quota)
{
	struct quota_file *file = &quota->files.items[--quota->files.count];

	if (is_as_written(file) && !unlink(file->path)) {
		print_notice("removed %s to make room for slower calls", file->path);
		quota->removed++;
	}
	quota->size -= (uint64_t)file->status.st_size;
	quota->floor = max(quota->floor, file->ticks);
	free(file->path);
}

static int slowest_first(const void *a, const void *b)
{
	const struct quota_file *left = a, *right = b;

	return (left->ticks < right->ticks) - (left->ticks > right->ticks);
}

void quota_add(struct quota *quota, const char *path, uint64_t ticks)
{
	bool crowded = tracefile_disk_is_low(quota->output);
	uint64_t max_size = crowded ? min(quota->max_size, quota->size) : quota->max_size;
	struct quota_file file = { .ticks = ticks };

	if (lstat(path, &file.status))
		return;
	file.path = xstrdup(path);
	quota->size += (uint64_t)file.status.st_size;
	array_push(&quota->files, file);
	array_sort(&quota->files, slowest_first);
	while (quota->files.count > (quota->size > max_size ? 1 : MAX_FILES))
		remove_last(quota);
}

void quota_free(struct quota *quota)
{
	array_for_each(file, &quota->files)
		free(file->path);
	array_free(&quota->files);
}
