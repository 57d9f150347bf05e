#include "cli/base/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/base/units.h"
#include "heap/memory.h"

#define DEFAULT_WIDTH 80
#define BAR_WIDTH 24
#define BAR_DELAY (500 * NSEC_PER_MSEC)
#define BAR_PERIOD (100 * NSEC_PER_MSEC)

const char *style_code(enum style style)
{
	static const char *const codes[] = {
		[STYLE_PLAIN] = "\033[m",  [STYLE_BOLD] = "\033[1m",   [STYLE_DIM] = "\033[2m",
		[STYLE_RED] = "\033[31m",  [STYLE_GREEN] = "\033[32m", [STYLE_YELLOW] = "\033[33m",
		[STYLE_CYAN] = "\033[36m",
	};

	return codes[style];
}

static bool understands_escapes(int fd)
{
	return isatty(fd) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

bool terminal_has_colour(int fd)
{
	return understands_escapes(fd) && !*(getenv("NO_COLOR") ?: "");
}

size_t terminal_width(int fd)
{
	struct winsize size;
	uint64_t columns;

	if (!isatty(fd))
		return 0;
	if (parse_count(getenv("COLUMNS") ?: "", &columns) && columns && columns <= UINT16_MAX)
		return columns;
	return !ioctl(fd, TIOCGWINSZ, &size) && size.ws_col ? size.ws_col : DEFAULT_WIDTH;
}

bool hangup_is_ignored(void)
{
	struct sigaction action;

	return !sigaction(SIGHUP, NULL, &action) && action.sa_handler == SIG_IGN;
}

static pid_t pager;

/* Also a signal handler: ending before the pager would leave it and the shell on one terminal. */
static void pager_wait(void)
{
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	waitpid(pager, NULL, 0);
}

static void pager_interrupted(int number)
{
	pager_wait();
	signal(number, SIG_DFL);
	raise(number);
}

static void pager_finish(void)
{
	fflush(stdout);
	pager_wait();
}

void pager_start(void)
{
	const char *command = getenv("LATENT_PAGER") ?: getenv("PAGER") ?: "less 2>/dev/null";
	posix_spawn_file_actions_t actions;
	char *script;
	int ends[2], error;

	if (pager || !*command || !understands_escapes(STDOUT_FILENO) || pipe2(ends, O_CLOEXEC))
		return;
	/* The shell must outlive an interrupt that the pager does. Status 127 is "not found". */
	script = xasprintf("trap : INT; export LESS=\"${LESS-FRX}\"\n%s\n[ $? != 127 ] || exec cat",
	                   command);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	error = posix_spawn(&pager, "/bin/sh", &actions, NULL,
	                    (char *[]){ "sh", "-c", script, NULL }, environ);
	posix_spawn_file_actions_destroy(&actions);
	free(script);
	if (!error) {
		dup2(ends[1], STDOUT_FILENO);
		if (isatty(STDERR_FILENO))
			dup2(ends[1], STDERR_FILENO);
		atexit(pager_finish);
		signal(SIGINT, pager_interrupted);
	}
	close(ends[0]);
	close(ends[1]);
}

static struct {
	uint64_t due;
	bool shown;
	bool disabled;
} bar;

void progress_update(const char *label, uint64_t done, uint64_t total)
{
	char cells[BAR_WIDTH + 1] = { 0 };
	struct timespec clock;
	uint64_t now;
	double part;

	if (bar.disabled || !total)
		return;
	clock_gettime(CLOCK_MONOTONIC, &clock);
	now = (uint64_t)clock.tv_sec * NSEC_PER_SEC + (uint64_t)clock.tv_nsec;
	if (!bar.due) {
		bar.due = now + BAR_DELAY;
		bar.disabled = !understands_escapes(STDERR_FILENO);
	}
	if (now < bar.due)
		return;
	part = (double)min(done, total) / (double)total;
	memset(cells, '#', (size_t)(part * BAR_WIDTH));
	fprintf(stderr, "\r%s [%-*s] %3.0f%%\033[K", label, BAR_WIDTH, cells, 100 * part);
	bar.due = now + BAR_PERIOD;
	bar.shown = true;
}

void progress_clear(void)
{
	if (bar.shown)
		fputs("\r\033[K", stderr);
	bar.shown = false;
}

void progress_disable(void)
{
	progress_clear();
	bar.disabled = true;
}
