#include "cli/symbols/libraries.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "cli/symbols/image.h"

#define LIBRARIES_MAX 4096
#define CONFIG_DEPTH_MAX 4

struct library_search {
	struct binary *program;
	char *system_folders; /* between colons */
};

static void append_folder(char **folders, const char *folder)
{
	char *longer = xasprintf("%s:%s", *folders, folder);

	free(*folders);
	*folders = longer;
}

/* The pattern that @line includes, allocated, or NULL. It may be relative to the file at @path. */
static char *included_by(const char *line, const char *path)
{
	char pattern[1024];

	if (sscanf(line, "include %1023s", pattern) != 1)
		return NULL;
	return xasprintf("%.*s%s", pattern[0] == '/' ? 0 : (int)(basename(path) - path), path,
	                 pattern);
}

/* The loader's cache is made from these files. */
static void read_config(const char *pattern, int depth, char **folders)
{
	char *line = NULL;
	size_t size = 0;
	glob_t files;

	if (depth > CONFIG_DEPTH_MAX || glob(pattern, 0, NULL, &files))
		return;
	for (size_t i = 0; i < files.gl_pathc; i++) {
		FILE *file = fopen(files.gl_pathv[i], "re");

		while (file && getline(&line, &size, file) > 0) {
			char *included = included_by(line, files.gl_pathv[i]);

			line[strcspn(line, "#\n")] = '\0';
			if (included)
				read_config(included, depth + 1, folders);
			else if (line[0] == '/')
				append_folder(folders, line);
			free(included);
		}
		if (file)
			fclose(file);
	}
	free(line);
	globfree(&files);
}

static struct binary *open_for(const struct binary *user, const char *path)
{
	struct binary *library;

	if (binary_open(path, &library))
		return NULL;
	if (binary_machine(library) == binary_machine(user))
		return library;
	binary_close(library);
	return NULL;
}

/* Frees @path. */
static char *expand_origin(char *path, const struct binary *owner)
{
	size_t length = !strncmp(path, "$ORIGIN", 7) ? 7 : !strncmp(path, "${ORIGIN}", 9) ? 9 : 0;
	char *origin = length ? realpath(binary_path(owner), NULL) : NULL;
	char *expanded;

	if (!origin)
		return path;
	*strrchr(origin, '/') = '\0';
	expanded = xasprintf("%s%s", origin, path + length);
	free(origin);
	free(path);
	return expanded;
}

static struct binary *search_folders(const char *folders, const struct binary *owner,
                                     const char *name)
{
	struct binary *library = NULL;

	while (folders && *folders && !library) {
		int length = (int)strcspn(folders, ":");
		char *path = xasprintf("%.*s%s%s", length, folders, length ? "/" : "", name);

		path = expand_origin(path, owner);
		library = open_for(owner, path);
		free(path);
		folders += length + (folders[length] != '\0');
	}
	return library;
}

static const char *dynamic_string(const struct binary *binary, int64_t tag)
{
	const struct image *image = binary_image(binary);

	return image_dynamic_string(image, image_dynamic_entry(image, tag));
}

static struct binary *find_library(const struct library_search *search, const struct binary *user,
                                   const char *name)
{
	const char *run_path = dynamic_string(user, DT_RUNPATH);
	struct binary *library = NULL;

	if (strchr(name, '/'))
		return open_for(user, name);
	if (!run_path)
		library = search_folders(dynamic_string(user, DT_RPATH), user, name)
		                  ?: search_folders(dynamic_string(search->program, DT_RPATH),
		                                    search->program, name);
	library = library ?: search_folders(getenv("LD_LIBRARY_PATH"), search->program, name);
	library = library ?: search_folders(run_path, user, name);
	return library ?: search_folders(search->system_folders, user, name);
}

static bool is_known(const library_array *libraries, const char *name)
{
	array_for_each(library, libraries)
		if (!strcmp(library->name, name))
			return true;
	return false;
}

static void add_needed(const struct library_search *search, const struct binary *user,
                       library_array *libraries)
{
	const struct image *image = binary_image(user);
	size_t count;
	const Elf64_Dyn *entries = image_dynamic(image, &count);

	for (size_t i = 0; i < min(count, (size_t)LIBRARIES_MAX); i++) {
		const char *name = entries[i].d_tag == DT_NEEDED
		                           ? image_dynamic_string(image, &entries[i])
		                           : NULL;

		if (name && libraries->count < LIBRARIES_MAX && !is_known(libraries, name))
			array_push(libraries,
			           (struct library){ name, find_library(search, user, name) });
	}
}

void libraries_find(struct binary *program, library_array *libraries)
{
	struct library_search search = { program, xstrdup("/lib64:/usr/lib64") };

	read_config("/etc/ld.so.conf", 0, &search.system_folders);
	append_folder(&search.system_folders, "/lib:/usr/lib");
	add_needed(&search, program, libraries);
	for (size_t i = 0; i < libraries->count; i++)
		if (libraries->items[i].binary)
			add_needed(&search, libraries->items[i].binary, libraries);
	free(search.system_folders);
}

void libraries_free(library_array *libraries)
{
	array_for_each(library, libraries)
		binary_close(library->binary);
	array_free(libraries);
}
