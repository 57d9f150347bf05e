#include "record/execs.h"

#include <unistd.h>

#include "record/recorder.h"
#include "record/wrappers.h"

#pragma weak execve

/* posix_spawn(), system() and every exec function that takes a name end in this one. */
static const struct wrapper_set starting = { WRAPPER_SOURCE, { WRAPPER(execve) } };

/* It may run in the child of a vfork(). The arena's place is never given up. */
static void before_exec(long number, const long words[3])
{
	(void)number, (void)words;
	recorder.map.header->status.started_programs = true;
}

void execs_watch(void)
{
	if (recorder.map.config.tree)
		wrappers_listen(&starting, before_exec);
}

void execs_unwatch(void)
{
	wrappers_listen(&starting, NULL);
}
