#include "cli/base/pidfile.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/base/clock.h"
#include "cli/base/message.h"
#include "cli/base/procfs.h"
#include "cli/base/units.h"

#define STAT_START_TIME 22
#define SPACES " \t\r\n"
/* For file systems that keep whole seconds. */
#define SLACK_SECONDS 2.0

static bool was_running_at(int pid, struct timespec time)
{
	double booted = ((double)clock_ns(CLOCK_REALTIME) - (double)clock_ns(CLOCK_BOOTTIME)) / 1e9;
	double started = booted + (double)proc_stat_number(pid, STAT_START_TIME) /
	                                  (double)sysconf(_SC_CLK_TCK);

	return started < (double)time.tv_sec + SLACK_SECONDS;
}

/* Some servers, such as PostgreSQL, write more lines after the number. */
int pidfile_read(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), state;
	char text[64] = { 0 }, *word, *rest;
	struct stat file;
	uint64_t pid;

	if (fd < 0 && errno == ENOENT)
		return 0;
	if (fd < 0 || fstat(fd, &file) || read(fd, text, sizeof(text) - 1) < 0)
		die("cannot read %s: %m", path);
	close(fd);
	word = strtok_r(strncmp(text, "\xef\xbb\xbf", 3) ? text : text + 3, SPACES, &rest);
	if (!word)
		return 0;
	if (!parse_count(word, &pid) || !pid || pid > INT_MAX)
		die("%s does not begin with a process id", path);
	state = proc_state((int)pid);
	return state && state != 'Z' && was_running_at((int)pid, file.st_mtim) ? (int)pid : 0;
}
