/* The exec family and posix_spawn(). All of it may run after vfork, or in a signal handler. */
#include <alloca.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/sandbox.h"
#include "base/sys.h"
#include "interpose/environment.h"
#include "interpose/next.h"
#include "interpose/program.h"

/* A larger environment goes into a mapping, which the parent of a vfork is left with. */
#define MAX_STACK_ROOM 4096

struct launch {
	struct program program;
	char *const *arguments;
	int (*start)(const struct launch *launch, char *const *environment);
	int flags;
	/* For posix_spawn(). */
	pid_t *child;
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attributes;
};

static const char *name_of(const struct launch *launch)
{
	if (*launch->program.path || !launch->arguments)
		return launch->program.path;
	return launch->arguments[0] ?: "";
}

/*
 * An exec is told of beforehand, as there is no afterwards. Each takes one of the few entries, so
 * the misses of a search through PATH are left out.
 */
static int start_and_tell(const struct launch *launch, char *const *environment,
                          enum untraced_reason reason)
{
	_Atomic uint32_t *times = NULL;
	int result;

	if (reason && !launch->child && !program_is_absent(&launch->program))
		times = invitation_declined((int)sys(getpid), reason, name_of(launch));
	result = launch->start(launch, environment);
	if (times)
		--*times;
	if (reason && launch->child && !result)
		invitation_declined(*launch->child, reason, name_of(launch));
	return result;
}

static int start_edited(const struct launch *launch, char *const *environment,
                        const struct invitation *invitation, enum untraced_reason reason)
{
	size_t size = environment_room(environment, invitation);
	void *room = size > MAX_STACK_ROOM ? memory_alloc(size) : alloca(size);
	int result;

	if (!room)
		return start_and_tell(launch, environment, UNTRACED_LIMITS);
	environment = reason ? environment_uninvite(environment, invitation, room)
	                     : environment_invite(environment, invitation, room, size);
	result = start_and_tell(launch, environment, reason);
	if (size > MAX_STACK_ROOM)
		memory_free(room, size);
	return result;
}

static int run(const struct launch *launch, char *const *environment)
{
	const struct invitation *invitation = invitation_get();
	enum environment_state state;
	enum untraced_reason reason;

	if (!invitation || !launch->program.path)
		return launch->start(launch, environment);
	state = environment_state(environment, invitation);
	if (state == ENVIRONMENT_RIVAL)
		return start_and_tell(launch, environment, UNTRACED_NESTED);
	reason = program_obstacle(&launch->program, invitation);
	/* These take no notice of the variables, but their children may. */
	if (reason == UNTRACED_STATIC || reason == UNTRACED_PRIVILEGED)
		return start_and_tell(launch, environment, reason);
	if (reason || (state == ENVIRONMENT_CLEARED && invitation_stands()) ||
	    (state == ENVIRONMENT_INVITES && sandbox_is_on()))
		return start_edited(launch, environment, invitation, reason);
	return launch->start(launch, environment);
}

static int start_by_exec(const struct launch *launch, char *const *environment)
{
	const char *path = launch->program.path;

	if (launch->program.search)
		return environment == environ ? NEXT(execvp)(path, launch->arguments)
		                              : NEXT(execvpe)(path, launch->arguments, environment);
	return NEXT(execve)(path, launch->arguments, environment);
}

static int exec(const char *path, bool search, char *const *arguments, char *const *environment)
{
	return run(&(struct launch){ .program = { AT_FDCWD, path, search },
	                             .arguments = arguments,
	                             .start = start_by_exec },
	           environment);
}

INTERPOSE int execve(const char *path, char *const argv[], char *const envp[])
{
	return exec(path, false, argv, envp);
}

INTERPOSE int execv(const char *path, char *const argv[])
{
	return exec(path, false, argv, environ);
}

INTERPOSE int execvpe(const char *file, char *const argv[], char *const envp[])
{
	return exec(file, true, argv, envp);
}

INTERPOSE int execvp(const char *file, char *const argv[])
{
	return exec(file, true, argv, environ);
}

static size_t count_arguments(const char *first, va_list rest)
{
	size_t count = 0;
	va_list copy;

	va_copy(copy, rest);
	for (const char *argument = first; argument; argument = va_arg(copy, const char *))
		count++;
	va_end(copy);
	return count;
}

static int exec_list(const char *path, bool search, bool with_environment, const char *first,
                     va_list rest)
{
	size_t count = count_arguments(first, rest);
	char *arguments[count + 1];

	arguments[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		arguments[i] = va_arg(rest, char *);
	return exec(path, search, arguments,
	            with_environment ? va_arg(rest, char *const *) : environ);
}

#define DEFINE_LIST_EXEC(name, search, with_environment)                       \
	INTERPOSE int name(const char *path, const char *arg, ...)             \
	{                                                                      \
		va_list rest;                                                  \
		int result;                                                    \
                                                                               \
		va_start(rest, arg);                                           \
		result = exec_list(path, search, with_environment, arg, rest); \
		va_end(rest);                                                  \
		return result;                                                 \
	}

DEFINE_LIST_EXEC(execl, false, false)
DEFINE_LIST_EXEC(execle, false, true)
DEFINE_LIST_EXEC(execlp, true, false)

static int start_by_fexecve(const struct launch *launch, char *const *environment)
{
	return NEXT(fexecve)(launch->program.folder, launch->arguments, environment);
}

INTERPOSE int fexecve(int fd, char *const argv[], char *const envp[])
{
	return run(&(struct launch){ .program = { fd, "", false },
	                             .arguments = argv,
	                             .start = start_by_fexecve },
	           envp);
}

#if __GLIBC_PREREQ(2, 34)
static int start_by_execveat(const struct launch *launch, char *const *environment)
{
	return NEXT(execveat)(launch->program.folder, launch->program.path, launch->arguments,
	                      environment, launch->flags);
}

INTERPOSE int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags)
{
	return run(&(struct launch){ .program = { fd, path, false },
	                             .arguments = argv,
	                             .start = start_by_execveat,
	                             .flags = flags },
	           envp);
}
#endif

static int start_by_spawn(const struct launch *launch, char *const *environment)
{
	return (launch->program.search ? NEXT(posix_spawnp) : NEXT(posix_spawn))(
		launch->child, launch->program.path, launch->actions, launch->attributes,
		launch->arguments, environment);
}

#define DEFINE_SPAWN(name, search)                                                           \
	INTERPOSE int name(                                                                  \
		pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,     \
		const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) \
	{                                                                                    \
		pid_t child;                                                                 \
                                                                                             \
		return run(&(struct launch){ .program = { AT_FDCWD, path, search },          \
		                             .arguments = argv,                              \
		                             .start = start_by_spawn,                        \
		                             .child = pid ? pid : &child,                    \
		                             .actions = actions,                             \
		                             .attributes = attributes },                     \
		           envp);                                                            \
	}

DEFINE_SPAWN(posix_spawn, false)
DEFINE_SPAWN(posix_spawnp, true)
