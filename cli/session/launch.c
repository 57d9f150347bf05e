#include "cli/session/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/base/terminal.h"
#include "cli/session/descendants.h"
#include "cli/toolchain/install.h"

#define LINGER_NOTICE_NS (2 * NSEC_PER_SEC)

static const int passed_on[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2 };

/* For the signal handlers. */
static struct tracer tracer;
static bool outlives_hangup;        /* as under nohup */
static volatile sig_atomic_t child; /* 0 once it has been reaped */
static volatile sig_atomic_t interrupted;

/*
 * A terminal signals its foreground group, and tells only the session's leader of a hangup. Without
 * latent the command would be that leader, and could not leave the group by making one of its own.
 */
static void pass_on(int number, const siginfo_t *info)
{
	if (info->si_code != SI_KERNEL) {
		if (info->si_code <= 0 && info->si_pid != child)
			kill(child, number);
	} else if (number == SIGHUP && getsid(0) == getpid()) {
		kill(child, number);
	} else if (getpgid(child) == child) {
		kill(-child, number);
	}
}

static bool ends_recording(int number)
{
	return number == SIGINT || number == SIGTERM || number == SIGQUIT ||
	       (number == SIGHUP && !outlives_hangup);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	(void)context;
	if (number == SIGUSR1 && tracer.settings->ring)
		tracer.snapshots.wanted = true;
	else if (!child)
		interrupted |= ends_recording(number);
	else if (number != SIGCHLD)
		pass_on(number, info);
	arena_wake(&tracer.arena);
	errno = saved_errno;
}

static void catch_signals(void)
{
	struct sigaction action = { .sa_sigaction = on_signal,
		                    .sa_flags = SA_SIGINFO | SA_RESTART };

	outlives_hangup = hangup_is_ignored();
	for (size_t i = 0; i < ARRAY_SIZE(passed_on); i++)
		sigaction(passed_on[i], &action, NULL);
	sigaction(SIGCHLD, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

/* LD_PRELOAD splits at spaces and colons, so a path with either is named by a descriptor. */
static char *preload_name(void)
{
	char *library = install_preload();
	int fd;

	if (!strpbrk(library, " :"))
		return library;
	fd = open(library, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		die("cannot open %s: %m", library);
	free(library);
	return xasprintf("/proc/%d/fd/%d", getpid(), fd);
}

static void set_environment(const struct arena *arena)
{
	const char *others = getenv("LD_PRELOAD");
	char *name = preload_name();
	char *preload = others && *others ? xasprintf("%s:%s", others, name) : xstrdup(name);
	char *session = xasprintf("%u:%" PRIu64 ":%d:%u:%s", (unsigned)arena->id, arena->cookie,
	                          getpid(), (unsigned)arena->fd, name);
	/*
	 * The first is for a program whose own default options override
	 * src/interpose/sanitizer.c's. The others make the stacks of allocations right: frame
	 * pointers lead to thunks in place of callers, and the slow way finds both.
	 */
	char *asan = xasprintf(
		"verify_asan_link_order=0:fast_unwind_on_malloc=0:malloc_context_size=60:%s",
		getenv("ASAN_OPTIONS") ?: "");

	if (setenv("LD_PRELOAD", preload, 1) || setenv(SESSION_VARIABLE, session, 1) ||
	    setenv("ASAN_OPTIONS", asan, 1))
		die("out of memory");
	free(name);
	free(preload);
	free(session);
	free(asan);
}

/*
 * The command gets the signal mask and dispositions that this one was started with, which are still
 * in force at the fork. Returns 0, or why it could not be run.
 */
static int spawn(char **command)
{
	struct sigaction reaping;
	int report[2], error = 0;
	sigset_t all, mask;

	if (pipe2(report, O_CLOEXEC))
		return errno;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &reaping);
	child = fork();
	if (!child) {
		if (tracer.settings->viewer && tracer.settings->viewer->before_command)
			tracer.settings->viewer->before_command();
		sigaction(SIGCHLD, &reaping, NULL);
		sigprocmask(SIG_SETMASK, &mask, NULL);
		execvp(command[0], command);
		_exit(write(report[1], &errno, sizeof(int)) < 0 ? 126 : 127);
	}
	if (child < 0)
		error = errno;
	close(report[1]);
	if (!error && read(report[0], &error, sizeof(error)) > 0)
		waitpid(child, NULL, 0);
	close(report[0]);
	if (error)
		child = 0;
	catch_signals();
	sigprocmask(SIG_SETMASK, &mask, NULL);
	return error;
}

/* Whoever reads the command's output, or feeds it, must see it close its end. */
static void let_go_of_streams(void)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null < 0)
		return;
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	close(null);
}

/* Whether the command or any of its descendants is left. */
static bool reap(struct descendants *descendants, int *command_status)
{
	for (int pid, status; (pid = descendants_reap(descendants, &status));) {
		if (pid == child) {
			child = 0;
			*command_status = status;
		}
	}
	return child || descendants_remain(descendants);
}

static int follow(struct descendants *descendants)
{
	uint64_t notice_at = 0;
	int status = 0;

	while (reap(descendants, &status) && !interrupted) {
		if (!child && !notice_at)
			notice_at = clock_ns(CLOCK_MONOTONIC) + LINGER_NOTICE_NS;
		if (notice_at && clock_ns(CLOCK_MONOTONIC) > notice_at) {
			print_notice(
				"the command has ended, but processes that it started have not\n"
				"Ctrl-C ends the recording and leaves them running.");
			notice_at = UINT64_MAX;
		}
		tracer_round(&tracer);
	}
	return status;
}

static void explain_failure(const char *name, int error)
{
	const char *advice = "Check that it is a program that you may run.";

	if (error == ENOENT && !strchr(name, '/') && !access(name, X_OK))
		advice = "It is in this folder but not on PATH: write ./ before it.";
	else if (error == ENOENT)
		advice = access(name, F_OK) ? "Check its spelling, or give its path."
		                            : "The interpreter that it names is missing.";
	print_error("cannot run %s: %s\n%s", name, strerror(error), advice);
}

/* A service that is started through latent must come up on any host. */
static int run_untraced(char **command)
{
	print_warning("%s runs untraced", command[0]);
	execvp(command[0], command);
	explain_failure(command[0], errno);
	return EXIT_FAILURE;
}

int record_command(struct record_settings *settings, char **command)
{
	struct descendants descendants;
	struct session_config config;
	int error, status;
	bool written;

	if (!tracer_configure(settings, &config) || !tracer_open(&tracer, settings))
		return EXIT_FAILURE;
	settings->program = command[0];
	if (!arena_create(&tracer.arena, &config)) {
		tracer_cancel(&tracer);
		return run_untraced(command);
	}
	set_environment(&tracer.arena);
	descendants_begin(&descendants);
	tracer_start(&tracer);
	error = spawn(command);
	if (error) {
		explain_failure(command[0], error);
		descendants_free(&descendants);
		tracer_cancel(&tracer);
		return EXIT_FAILURE;
	}
	let_go_of_streams();
	status = follow(&descendants);
	descendants_free(&descendants);
	if (WIFSIGNALED(status))
		written = tracer_finish(&tracer, TRACE_ENDING_SIGNAL, WTERMSIG(status));
	else
		written = tracer_finish(&tracer, TRACE_ENDING_EXIT, WEXITSTATUS(status));
	status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	return written ? status : status ?: EXIT_FAILURE;
}
