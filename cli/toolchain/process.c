#include "cli/toolchain/process.h"
#include "cli/base/message.h"
#include "cli/toolchain/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

void push_words(string_array *command, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		array_push(command, words[i]);
}

static char **terminated(string_array *command)
{
	array_push(command, NULL);
	command->count--;
	return (char **)command->items;
}

static _Noreturn void die_not_started(const char *name, int error)
{
	die("cannot run '%s': %s%s", name, strerror(error),
	    error == ENOENT ? "\nInstall it, or give its full path." : "");
}

void process_exec(string_array *command)
{
	char **words = terminated(command);

	execvp(words[0], words);
	die_not_started(words[0], errno);
}

static volatile sig_atomic_t running_child;

static void pass_signal_on(int signal)
{
	if (running_child)
		kill(running_child, signal);
}

static int wait_for(pid_t child)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct sigaction pass = { .sa_handler = pass_signal_on }, old[ARRAY_SIZE(signals)];
	int status;

	running_child = child;
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &pass, &old[i]);
	while (waitpid(child, &status, 0) < 0)
		if (errno != EINTR)
			die("cannot wait for the compiler: %m");
	running_child = 0;
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &old[i], NULL);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static pid_t spawn(string_array *command, const posix_spawn_file_actions_t *actions,
                   char **environment)
{
	char **words = terminated(command);
	pid_t child;
	int error;

	signal(SIGCHLD, SIG_DFL); /* if ignored, it would take the exit status away */
	error = posix_spawnp(&child, words[0], actions, NULL, words, environment);
	if (error)
		die_not_started(words[0], error);
	return child;
}

int process_run(string_array *command)
{
	return wait_for(spawn(command, NULL, environ));
}

/* Returns a file that the child gets as its descriptor @stream. */
static int hold(posix_spawn_file_actions_t *actions, int stream)
{
	int fd = memfd_create("latent-output", MFD_CLOEXEC);

	if (fd < 0)
		die("cannot make a file for the compiler's messages: %m");
	posix_spawn_file_actions_adddup2(actions, fd, stream);
	return fd;
}

static char *read_held(int fd, size_t *size)
{
	char *text = lseek(fd, 0, SEEK_SET) ? NULL : read_all(fd, size);

	if (!text)
		die("cannot read the compiler's messages: %m");
	close(fd);
	return text;
}

static int run_held(string_array *command, bool reads, char **environment, struct transcript *said)
{
	posix_spawn_file_actions_t actions;
	int out, err, status;

	posix_spawn_file_actions_init(&actions);
	out = hold(&actions, STDOUT_FILENO);
	err = hold(&actions, STDERR_FILENO);
	if (!reads)
		posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	status = wait_for(spawn(command, &actions, environment));
	posix_spawn_file_actions_destroy(&actions);
	transcript_free(said);
	said->out = read_held(out, &said->out_size);
	said->err = read_held(err, &said->err_size);
	return status;
}

int process_run_held(string_array *command, struct transcript *said)
{
	return run_held(command, true, environ, said);
}

int process_ask(string_array *command, struct transcript *said)
{
	string_array environment = { 0 };
	int status;

	push(&environment, "LC_ALL=C");
	for (char **variable = environ; *variable; variable++)
		if (strncmp(*variable, "LC_ALL=", strlen("LC_ALL=")) != 0)
			push(&environment, *variable);
	status = run_held(command, false, terminated(&environment), said);
	array_free(&environment);
	return status;
}

bool transcript_mentions(const struct transcript *said, const char *text)
{
	return strstr(said->out, text) || strstr(said->err, text);
}

void transcript_print(const struct transcript *said)
{
	fwrite(said->out, 1, said->out_size, stdout);
	fflush(stdout);
	fwrite(said->err, 1, said->err_size, stderr);
}

void transcript_free(struct transcript *said)
{
	free(said->out);
	free(said->err);
	*said = (struct transcript){ 0 };
}

char *process_find(const char *name)
{
	const char *folders = getenv("PATH") ?: "/usr/bin:/bin";

	if (strchr(name, '/'))
		return access(name, F_OK) ? NULL : xstrdup(name);
	for (;;) {
		int length = (int)strcspn(folders, ":");
		char *path = xasprintf("%.*s%s%s", length, folders, length ? "/" : "./", name);
		struct stat status;

		if (!stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK))
			return path;
		free(path);
		if (!folders[length])
			return NULL;
		folders += length + 1;
	}
}

void split_words(char *text, string_array *words)
{
	for (;;) {
		char quote = 0, *out;

		while (isspace((unsigned char)*text))
			text++;
		if (!*text)
			return;
		array_push(words, text);
		for (out = text; *text && (quote || !isspace((unsigned char)*text)); text++) {
			if (*text == '\\' && text[1])
				*out++ = *++text;
			else if (*text == quote)
				quote = 0;
			else if (!quote && (*text == '\'' || *text == '"'))
				quote = *text;
			else
				*out++ = *text;
		}
		if (*text)
			text++;
		*out = '\0';
	}
}
