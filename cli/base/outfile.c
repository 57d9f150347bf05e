#include "cli/base/outfile.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/base/message.h"
#include "cli/base/units.h"
#include "heap/memory.h"
#include "trace/layout/layout.h"

#define MOST_LINKS 40

/* Files with a name to remove if the command dies. Any thread may open one. */
static struct outfile *pending;
static pthread_mutex_t pending_lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t owner;

static void remove_pending(void)
{
	for (struct outfile *file = pending; file && getpid() == owner; file = file->next)
		if (file->temporary)
			unlink(file->temporary);
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_input(const struct stat *output, const char *const *inputs)
{
	struct stat input;

	for (; inputs && *inputs && S_ISREG(output->st_mode); inputs++) {
		const char *path = strcmp(*inputs, "-") ? *inputs : NULL;

		if (!(path ? stat(path, &input) : fstat(STDIN_FILENO, &input)) &&
		    same_file(&input, output)) {
			print_error(
				"the output would overwrite the input %s; choose another with -o",
				path ?: "on standard input");
			return true;
		}
	}
	return false;
}

static char *beside(const char *path, const char *name)
{
	char *copy = xstrdup(path), *result = xasprintf("%s/%s", dirname(copy), name);

	free(copy);
	return result;
}

/* Unlike realpath(), this also follows a link to a file that does not exist yet. */
static char *follow_links(const char *path)
{
	char *current = xstrdup(path), link[PATH_MAX];

	for (int i = 0; i < MOST_LINKS; i++) {
		ssize_t length = readlink(current, link, sizeof(link) - 1);
		char *next;

		if (length < 0)
			break;
		link[length] = 0;
		next = link[0] == '/' ? xstrdup(link) : beside(current, link);
		free(current);
		current = next;
	}
	return current;
}

/* Creates the file under a fresh name beside its target, or gives that name to a nameless one. */
static bool name_temporary(struct outfile *file)
{
	char name[64], self[64];

	snprintf(self, sizeof(self), "/proc/self/fd/%d", file->fd);
	for (unsigned int attempt = 0;; attempt++) {
		char *path;
		int result;

		snprintf(name, sizeof(name), ".latent-%d-%u.tmp", getpid(), attempt);
		path = beside(file->target, name);
		if (file->fd >= 0)
			result = linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
		else
			result = file->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
		if (result >= 0) {
			file->temporary = path;
			return true;
		}
		result = errno;
		free(path);
		errno = result;
		if (errno != EEXIST)
			return false;
	}
}

/* A nameless file leaves nothing behind, even after SIGKILL. Naming it later needs /proc. */
static bool open_replacement(struct outfile *file, const char *path, const struct stat *old)
{
	char *folder;

	if (old && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS))
		return false;
	if (!old && (!*path || path[strlen(path) - 1] == '/')) {
		errno = ENOENT;
		return false;
	}
	file->regular = true;
	file->target = follow_links(path);
	folder = beside(file->target, ".");
	if (!access("/proc/self/fd", X_OK))
		file->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
	free(folder);
	if (file->fd < 0 && !name_temporary(file))
		return false;
	if (old)
		fchmod(file->fd, old->st_mode & 0777);
	pthread_mutex_lock(&pending_lock);
	if (!owner)
		atexit(remove_pending);
	owner = getpid();
	file->next = pending;
	pending = file;
	pthread_mutex_unlock(&pending_lock);
	return true;
}

/* The descriptor that @path stands for, or -1. Whoever holds it would not see a replacement. */
static int named_descriptor(const char *path)
{
	static const char *const folders[] = { "/dev/fd/", "/proc/self/fd/" };
	uint64_t fd;

	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
		return STDOUT_FILENO;
	if (!strcmp(path, "/dev/stderr"))
		return STDERR_FILENO;
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (!strncmp(path, folders[i], strlen(folders[i])) &&
		    parse_count(path + strlen(folders[i]), &fd) && fd <= INT_MAX)
			return (int)fd;
	return -1;
}

bool outfile_is_stream(const char *path)
{
	struct stat status;

	return named_descriptor(path) >= 0 ||
	       (!stat(path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static int copy_for_writing(int fd)
{
	if ((fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
		return fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	errno = EBADF;
	return -1;
}

enum outfile_kind outfile_kind(const char *path)
{
	struct stat status;
	uint64_t magic = 0;
	int fd;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size)
		return OUTFILE_NOTHING;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (read(fd, &magic, sizeof(magic)) < 0)
		magic = 0;
	close(fd);
	if (magic == TRACE_MAGIC)
		return OUTFILE_TRACE;
	return memcmp(&magic, ELFMAG, SELFMAG) ? OUTFILE_OTHER : OUTFILE_BINARY;
}

static bool may_replace(const char *path, enum outfile_kind kind)
{
	enum outfile_kind old = outfile_kind(path);

	return old == OUTFILE_NOTHING || old == kind;
}

static bool refuse_replacing(const char *path)
{
	static const char *const names[] = {
		[OUTFILE_NOTHING] = "has just changed",
		[OUTFILE_TRACE] = "is a trace",
		[OUTFILE_BINARY] = "is a program or a core dump",
		[OUTFILE_OTHER] = "is not a trace",
	};

	print_error("%s %s, and the output would overwrite it\n"
	            "Choose another file with -o, or remove that one first.",
	            path, names[outfile_kind(path)]);
	return false;
}

bool outfile_open(struct outfile *file, const char *path, const char *const *inputs,
                  enum outfile_kind kind)
{
	bool standard = !strcmp(path, "-"), opened;
	int named = named_descriptor(path);
	struct stat old;
	bool exists = !(named >= 0 ? fstat(named, &old) : stat(path, &old));
	bool absent = !exists && errno == ENOENT;

	if (exists && is_input(&old, inputs))
		return false;
	if (named < 0 && !may_replace(path, kind))
		return refuse_replacing(path);
	*file = (struct outfile){ .kind = kind, .fd = -1 };
	if (named >= 0) {
		file->fd = standard ? STDOUT_FILENO : copy_for_writing(named);
		file->regular = exists && S_ISREG(old.st_mode);
		opened = file->fd >= 0;
	} else if (exists && !S_ISREG(old.st_mode)) {
		file->fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
		opened = file->fd >= 0;
	} else {
		opened = (exists || absent) && open_replacement(file, path, exists ? &old : NULL);
	}
	if (!opened) {
		print_error("cannot write %s: %m; choose another place with -o", path);
		outfile_discard(file);
		return false;
	}
	file->name = xstrdup(standard ? "standard output" : path);
	return true;
}

/* A recording is long, and something else may have taken its name by the time that it ends. */
static void give_way(struct outfile *file)
{
	char *other = xasprintf("%s.%d", file->target, getpid());

	print_warning("%s is no longer a file to replace, so the output is in %s", file->name,
	              other);
	free(file->target);
	file->target = other;
}

bool outfile_commit(struct outfile *file)
{
	bool done = !file->target || file->temporary || name_temporary(file);

	while (done && file->target && !may_replace(file->target, file->kind))
		give_way(file);
	/* Network file systems report a failed write only when the file is closed. */
	if (done && file->target) {
		done = !close(file->fd) && !rename(file->temporary, file->target);
		file->fd = -1;
	}
	if (done) {
		free(file->temporary);
		file->temporary = NULL;
	} else {
		print_error("cannot write %s: %m", file->name);
	}
	outfile_discard(file);
	return done;
}

void outfile_discard(struct outfile *file)
{
	struct outfile **link = &pending;

	pthread_mutex_lock(&pending_lock);
	while (*link && *link != file)
		link = &(*link)->next;
	if (*link)
		*link = file->next;
	pthread_mutex_unlock(&pending_lock);
	if (file->temporary)
		unlink(file->temporary);
	if (file->fd >= 0 && file->fd != STDOUT_FILENO)
		close(file->fd);
	free(file->temporary);
	free(file->target);
	free(file->name);
	*file = (struct outfile){ .fd = -1 };
}
