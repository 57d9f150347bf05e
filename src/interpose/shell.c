/* system() and popen(), which hand `environ` to a posix_spawn() that cannot be stood in for. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/sandbox.h"
#include "base/string.h"
#include "base/sys.h"
#include "interpose/environment.h"
#include "interpose/next.h"
#include "interpose/program.h"

/* The kernel takes no longer argument. */
#define MAX_COMMAND (128 << 10)

struct shell_line {
	char *text;
	size_t length;
};

static void add_letter(struct shell_line *line, char letter)
{
	if (line->length < MAX_COMMAND)
		line->text[line->length++] = letter;
}

static void add(struct shell_line *line, const char *text)
{
	while (*text)
		add_letter(line, *text++);
}

static void add_quoted(struct shell_line *line, const char *text)
{
	add_letter(line, '\'');
	for (; *text; text++)
		if (*text == '\'')
			add(line, "'\\''");
		else
			add_letter(line, *text);
	add_letter(line, '\'');
}

static void release(void *text)
{
	memory_free(text, MAX_COMMAND);
}

/*
 * Other threads may be using `environ`, so it stays as it is. Instead the shell becomes another
 * shell, by way of env, which puts the two entries at the end. NULL if the line is too long.
 */
static char *invite(const char *command, const struct invitation *invitation)
{
	struct shell_line line = { memory_alloc(MAX_COMMAND), 0 };

	if (!line.text)
		return NULL;
	add(&line, "exec /usr/bin/env " PRELOAD_VARIABLE "=");
	add_quoted(&line, invitation->library);
	add(&line, " " FOLLOW_VARIABLE "=");
	add_quoted(&line, invitation->text);
	add(&line, " /bin/sh -c ");
	add_quoted(&line, command);
	add(&line, " sh");
	if (line.length < MAX_COMMAND)
		return line.text;
	release(line.text);
	return NULL;
}

/*
 * The shell's loader would complain of a library that it cannot load. The copy is never freed, as
 * other threads may be reading it.
 */
static void uninvite(const struct invitation *invitation)
{
	void *room = memory_alloc(environment_room(environ, invitation));

	if (room)
		environ = environment_uninvite(environ, invitation, room);
}

/* A command to run in place of @command, or NULL. */
static char *follow(const char *command)
{
	const struct invitation *invitation = invitation_get();
	enum environment_state state;
	enum untraced_reason reason;
	char *line = NULL;

	if (!command || !invitation)
		return NULL;
	state = environment_state(environ, invitation);
	reason = state == ENVIRONMENT_RIVAL ? UNTRACED_NESTED : process_obstacle(invitation);
	/* The shell could not be told of the filter. */
	if (!reason && sandbox_is_on())
		reason = UNTRACED_SECCOMP;
	if (reason && state == ENVIRONMENT_INVITES)
		uninvite(invitation);
	if (!reason && state == ENVIRONMENT_CLEARED && invitation_stands()) {
		/* env would change an LD_PRELOAD in its place, where it could not be hidden. */
		if (!environment_preload(environ) &&
		    !sys(faccessat, AT_FDCWD, "/usr/bin/env", X_OK))
			line = invite(command, invitation);
		reason = line ? UNTRACED_NOT : UNTRACED_CLEARED;
	}
	if (reason)
		invitation_declined((int)sys(getpid), reason, command);
	return line;
}

INTERPOSE int system(const char *command)
{
	char *line = follow(command);
	int status;

	pthread_cleanup_push(release, line);
	status = NEXT(system)(line ?: command);
	pthread_cleanup_pop(true);
	return status;
}

INTERPOSE FILE *popen(const char *command, const char *modes)
{
	char *line = follow(command);
	FILE *stream = NEXT(popen)(line ?: command, modes);

	release(line);
	return stream;
}
