#include "cli/toolchain/process.h"
#include "cli/base/message.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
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

static pid_t spawn(string_array *command, const posix_spawn_file_actions_t *actions)
{
	char **words = terminated(command);
	pid_t child;
	int error;

	signal(SIGCHLD, SIG_DFL); /* if ignored, it would take the exit status away */
	error = posix_spawnp(&child, words[0], actions, NULL, words, environ);
	if (error)
		die_not_started(words[0], error);
	return child;
}

int process_run(string_array *command)
{
	return wait_for(spawn(command, NULL));
}

int process_run_quietly(string_array *command)
{
	posix_spawn_file_actions_t actions;
	pid_t child;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
	child = spawn(command, &actions);
	posix_spawn_file_actions_destroy(&actions);
	return wait_for(child);
}

char *process_output(string_array *command)
{
	posix_spawn_file_actions_t actions;
	size_t size;
	pid_t child;
	int ends[2];
	char *text;

	if (pipe2(ends, O_CLOEXEC))
		die("cannot make a pipe: %m");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	child = spawn(command, &actions);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	text = read_all(ends[0], &size);
	close(ends[0]);
	if (!wait_for(child))
		return text;
	free(text);
	return NULL;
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

char *read_all(int fd, size_t *size)
{
	size_t capacity = 0;
	char *text = NULL;

	for (*size = 0;;) {
		ssize_t got;

		if (*size + 1 >= capacity) {
			capacity = 2 * capacity + 65536;
			text = xrealloc(text, capacity, 1);
		}
		got = TEMP_FAILURE_RETRY(read(fd, text + *size, capacity - *size - 1));
		if (got < 0) {
			free(text);
			return NULL;
		}
		*size += (size_t)got;
		text[*size] = '\0';
		if (!got)
			return text;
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
