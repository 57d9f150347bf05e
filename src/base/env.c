#include "base/env.h"

#include <errno.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/string.h"

/* Weak, so that the library does not name the loader as a dependency. */
extern void *__libc_stack_end __attribute__((weak));

/* libc's constructor sets this name along with `environ`, which clearenv() makes NULL again. */
static bool libc_has_started(void)
{
	return environ || !program_invocation_name || *program_invocation_name;
}

char **env_entries(void)
{
	if (getauxval(AT_SECURE))
		return NULL;
	if (libc_has_started() || !&__libc_stack_end)
		return environ;

	/* The first stack holds argc, argv, NULL, then this. */
	char **stack = __libc_stack_end;

	return stack + 1 + (uintptr_t)stack[0] + 1;
}

const char *env_get(const char *name)
{
	for (char **entry = env_entries(); entry && *entry; entry++) {
		const char *rest = string_after(*entry, name);

		if (rest && *rest == '=')
			return rest + 1;
	}
	return NULL;
}
