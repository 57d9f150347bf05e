#include "cli/toolchain/install.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/message.h"
#include "heap/memory.h"

extern const Elf64_Ehdr __ehdr_start; /* this command's own */

static const char *command_dir(void)
{
	static char *dir;

	if (!dir) {
		dir = realpath("/proc/self/exe", NULL);
		if (!dir)
			die("cannot tell where latent is installed: /proc/self/exe: %m");
		*strrchr(dir, '/') = '\0';
	}
	return dir;
}

/* @folder, beside the command or beside its bin/, if it holds @file. */
static char *find_folder(const char *folder, const char *file)
{
	static const char *const roots[] = { ".", ".." };
	char *found = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(roots) && !found; i++) {
		char *path = xasprintf("%s/%s/%s/%s", command_dir(), roots[i], folder, file);

		if (!access(path, F_OK)) {
			path[strlen(path) - strlen(file)] = '\0';
			found = realpath(path, NULL);
		}
		free(path);
	}
	return found;
}

char *install_include_dir(void)
{
	return find_folder("include", "latent/note.h");
}

char *install_tool_dir(void)
{
	return find_folder("libexec/latent", "as");
}

static bool holds_library_for(const char *folder, const struct target *target)
{
	char *path = xasprintf("%s/liblatent.so", folder);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf64_Ehdr header;
	bool fits;

	free(path);
	if (fd < 0)
		return true; /* only the archive is installed */
	fits = read(fd, &header, sizeof header) == sizeof header &&
	       header.e_machine == target->machine;
	close(fd);
	return fits;
}

char *install_library(const struct target *target, const char *file)
{
	char *multiarch = xasprintf("lib/%s-linux-gnu", target->name);
	const char *folders[] = { target->build_folder, multiarch, "lib64", "lib", "." };
	char *path = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(folders) && !path; i++) {
		char *folder = find_folder(folders[i], file);

		if (folder && holds_library_for(folder, target))
			path = xasprintf("%s/%s", folder, file);
		free(folder);
	}
	free(multiarch);
	return path;
}

char *install_runtime(void)
{
	const struct target *target = target_by_machine(__ehdr_start.e_machine);
	char *path = target ? install_library(target, "liblatent.so") : NULL;

	if (!path)
		die("cannot find liblatent.so beside %s or in ../lib\n"
		    "Run latent from its build folder, or install it whole.",
		    command_dir());
	return path;
}

static char *runtime_in_libexec(const char *file)
{
	char *folder = find_folder("libexec/latent", file);
	char *path = folder ? xasprintf("%s/%s", folder, file) : install_runtime();

	free(folder);
	return path;
}

char *install_preload(void)
{
	return runtime_in_libexec("preload.so");
}

char *install_attached(void)
{
	return runtime_in_libexec("liblatent.so.attach");
}
