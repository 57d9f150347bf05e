/* What the other threads of the process are up to. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>

#include "base/string.h"
#include "base/sys.h"
#include "text/commit.h"

#define POLICY_FIELD 39

/* glibc 2.32 and later. */
extern char __libc_single_threaded __attribute__((weak));

_Atomic bool text_has_namespaces;

bool text_never_threaded(void)
{
	return &__libc_single_threaded && __libc_single_threaded && !text_has_namespaces;
}

bool text_only_thread(void)
{
	struct stat tasks = { 0 };

	/* A folder has two links and one for each folder in it. */
	if (!sys(newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0))
		return tasks.st_nlink == 3;
	return text_never_threaded();
}

static bool is_gone(long error)
{
	return error == -ENOENT || error == -ESRCH;
}

/* Returns the rest of the line that starts with @label, or NULL. */
static const char *find_field(const char *text, const char *label)
{
	for (; text; text = string_find(text + 1, '\n')) {
		const char *value = string_after(text, label);

		if (value)
			return value;
	}
	return NULL;
}

/* Something that a thread may do, and the file of its folder that tells. */
struct question {
	const char *file;
	bool (*holds)(const char *text, int argument);
	int argument;
};

static bool blocks(const char *status, int signal)
{
	const char *blocked = find_field(status, "\nSigBlk:\t");
	uint64_t mask;

	if (find_field(status, "\nState:\tZ") || find_field(status, "\nState:\tX"))
		return false;
	return !blocked || !string_to_number(blocked, 16, &mask) || (mask >> (signal - 1) & 1);
}

/* The fields count from the end of the name, which may hold anything. */
static bool is_real_time(const char *stat, int field)
{
	const char *at = string_find_last(stat, ')');
	uint64_t policy;

	while (at && field--)
		at = string_find(at + 1, ' ');
	return !at || !string_to_number(at + 1, 10, &policy) ||
	       (policy != SCHED_OTHER && policy != SCHED_BATCH && policy != SCHED_IDLE);
}

static bool task_may(long tasks, const char *tid, const struct question *question)
{
	static char text[16384];
	char path[32];

	string_format(path, sizeof(path), "%s/%s", tid, question->file);

	long fd = sys(openat, tasks, path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return !is_gone(fd);

	long size = sys(read, fd, text, sizeof(text) - 1);

	sys(close, fd);
	if (size <= 0)
		return !is_gone(size);
	text[size] = '\0';
	return question->holds(text, question->argument);
}

/* /proc may count in another namespace than gettid() does. */
static const char *own_task(char *link, size_t size)
{
	long length = sys(readlinkat, AT_FDCWD, "/proc/thread-self", link, size - 1);

	link[length > 0 ? length : 0] = '\0';

	const char *slash = string_find_last(link, '/');

	return slash ? slash + 1 : link;
}

static bool any_task_may(long tasks, const struct question *question)
{
	static _Alignas(struct dirent64) char entries[2048];
	char link[32];
	const char *self = own_task(link, sizeof(link));
	long size;

	while ((size = sys(getdents64, tasks, entries, sizeof(entries))) > 0) {
		for (long at = 0; at < size;) {
			const struct dirent64 *entry = (const void *)(entries + at);

			if (entry->d_name[0] != '.' && !string_equal(entry->d_name, self) &&
			    task_may(tasks, entry->d_name, question))
				return true;
			at += entry->d_reclen;
		}
	}
	return size < 0;
}

static bool other_thread_may(const struct question *question)
{
	long tasks = sys(openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (tasks < 0)
		return !text_only_thread();

	bool may = any_task_may(tasks, question);

	sys(close, tasks);
	return may;
}

bool thread_may_block(int signal)
{
	return other_thread_may(&(struct question){ "status", blocks, signal });
}

bool thread_may_be_real_time(void)
{
	return other_thread_may(&(struct question){ "stat", is_real_time, POLICY_FIELD });
}
