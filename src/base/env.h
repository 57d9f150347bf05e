/* The environment, without getenv: shells define their own, and libc may not have started. */
#ifndef BASE_ENV_H
#define BASE_ENV_H

/* The value of @name, or NULL. Always NULL in a set-user-ID or otherwise privileged program. */
const char *env_get(const char *name);

/* All of it, under the same rule. */
char **env_entries(void);

#endif
