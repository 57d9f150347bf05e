#include "cli/base/cache.h"

#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/base/message.h"
#include "heap/memory.h"

/* Under sudo, HOME may be someone else's, who must not be left with folders of root's. */
static bool is_own(const char *folder)
{
	struct stat status;

	return folder && folder[0] == '/' && !stat(folder, &status) && status.st_uid == geteuid();
}

/* Takes over @parent, which may be NULL, and returns its folder @name, or NULL. */
static char *descend(char *parent, const char *name)
{
	char *path = is_own(parent) ? xasprintf("%s/%s", parent, name) : NULL;

	free(parent);
	if (!path)
		return NULL;
	mkdir(path, 0700);
	if (is_own(path) && !access(path, W_OK))
		return path;
	free(path);
	return NULL;
}

static char *users_cache(void)
{
	const char *chosen = getenv("XDG_CACHE_HOME");

	if (!chosen || chosen[0] != '/')
		return descend(xstrdup(getenv("HOME") ?: ""), ".cache");
	mkdir(chosen, 0700);
	return xstrdup(chosen);
}

/* TMPDIR is not used, since build systems give each step a new one. */
static char *private_folder_in_tmp(void)
{
	char *path = xasprintf("/tmp/latent-%u", geteuid());
	struct stat status;

	mkdir(path, 0700);
	if (!lstat(path, &status) && S_ISDIR(status.st_mode) && !(status.st_mode & 022))
		return path;
	free(path);
	return NULL;
}

char *cache_try_folder(const char *name)
{
	return descend(descend(users_cache(), "latent"), name)
	               ?: descend(private_folder_in_tmp(), name);
}

char *cache_folder(const char *name)
{
	char *folder = cache_try_folder(name);

	if (!folder)
		die("cannot write to ~/.cache/latent, nor to /tmp/latent-%u\n"
		    "Set XDG_CACHE_HOME to a folder of your own.",
		    geteuid());
	return folder;
}
