#include "cli/session/catalog.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/symbols/unwinder.h"

#define MAX_FILES 65536
#define MAX_POSITION (UINT64_C(1) << (64 - EVENT_ID_BITS))

struct function *code_file_function(const struct code_file *file, uint32_t index)
{
	if (file->exports)
		return file->exports[index].symbol ? &file->exports[index] : NULL;
	return file->binary
	               ? binary_function_at(file->binary, file->file_start + file->offsets[index])
	               : NULL;
}

struct candidate code_file_candidate(const struct code_file *file, uint32_t index,
                                     struct nameless *room)
{
	const struct function *function = code_file_function(file, index);

	if (function)
		return function_candidate(file->binary, function, file->path);
	snprintf(room->text, sizeof(room->text), "0x%" PRIx64,
	         file->file_start + file->offsets[index]);
	return (struct candidate){ .name = room->text, .symbol = room->text, .module = file->path };
}

uint32_t code_file_site_around(const struct code_file *file, uint64_t address)
{
	const struct function *function =
		file->binary ? binary_function_at(file->binary, address) : NULL;
	uint32_t low = 0, high = file->planned;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (file->file_start + file->offsets[middle] <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return function && low && code_file_function(file, low - 1) == function ? low - 1
	                                                                        : file->count;
}

static int compare_function(const void *key, const void *item)
{
	const struct code_file *file = *(struct code_file *const *)item;
	uint32_t function = *(const uint32_t *)key;

	return function < file->first_function ? -1
	                                       : function - file->first_function >= file->planned;
}

static int compare_position(const void *key, const void *item)
{
	const struct code_file *file = *(struct code_file *const *)item;
	uint64_t position = *(const uint64_t *)key;

	return position < file->position ? -1 : position - file->position >= file->size;
}

static struct code_file *search(const struct catalog *catalog, const void *key,
                                comparison_fn_t compare)
{
	struct code_file **found = NULL;

	if (catalog->files.count)
		found = bsearch(key, catalog->files.items, catalog->files.count, sizeof(void *),
		                compare);
	return found ? *found : NULL;
}

struct code_file *catalog_by_function(const struct catalog *catalog, uint32_t function)
{
	return search(catalog, &function, compare_function);
}

struct code_file *catalog_by_position(const struct catalog *catalog, uint64_t position)
{
	return search(catalog, &position, compare_position);
}

static bool has_build_id(const struct code_file *file, const uint8_t *id, size_t size)
{
	return min(size, sizeof(file->build_id)) == file->build_id_size &&
	       (!size || !memcmp(id, file->build_id, file->build_id_size));
}

/* The traced program names the path, and even to open a device can have effects. */
static int open_regular(const char *path)
{
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

/* Takes @place, which it frees, for the file's file if the build id agrees. */
static void try_file(struct code_file *file, char *place)
{
	int fd = file->binary ? -1 : open_regular(place);
	const uint8_t *id = NULL;
	struct binary *binary;

	if (fd >= 0 && !binary_open_fd(fd, file->path, &binary)) {
		size_t size = binary_build_id(binary, &id);

		if (has_build_id(file, id, size))
			file->binary = binary;
		else
			binary_close(binary);
	}
	if (fd >= 0)
		close(fd);
	free(place);
}

char *path_as_seen_by(const char *path, int pid)
{
	static const char self[] = "/proc/self/";

	if (!strncmp(path, self, strlen(self)))
		return xasprintf("/proc/%d/%s", pid, path + strlen(self));
	return xasprintf("/proc/%d/%s/%s", pid, path[0] == '/' ? "root" : "cwd", path);
}

static void open_file(struct code_file *file, int pid)
{
	try_file(file, path_as_seen_by(file->path, pid));
	try_file(file, xstrdup(file->path));
	if (file->build_id_size)
		try_file(file, xasprintf("/proc/%d/exe", pid));
	if (!file->binary)
		print_warning(
			"cannot read the %s that was loaded, so its functions go by their addresses",
			file->path);
}

bool same_file_status(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_dev == b->st_dev &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static bool same_file(const struct code_file *a, const struct code_file *b)
{
	return a->count == b->count && a->size == b->size &&
	       has_build_id(a, b->build_id, b->build_id_size) && !strcmp(a->path, b->path) &&
	       same_file_status(&a->status, &b->status);
}

struct code_file *catalog_add(struct catalog *catalog, struct code_file *wanted, int pid)
{
	const struct code_file *last = catalog->files.count ? *array_last(&catalog->files) : NULL;
	struct code_file *file;

	wanted->id = (uint32_t)catalog->files.count + 1;
	wanted->first_function = last ? last->first_function + last->count : 1;
	wanted->position = last ? last->position + last->size : POSITION_FIRST_FILE;
	if (wanted->id > MAX_FILES || wanted->count > EVENT_MAX_ID - wanted->first_function ||
	    wanted->size > MAX_POSITION - wanted->position) {
		catalog->full = true;
		return NULL;
	}
	file = xmalloc(sizeof(*file));
	*file = *wanted;
	file->path = xstrdup(wanted->path);
	file->offsets = xcalloc(file->count, sizeof(*file->offsets));
	file->plans = xcalloc(file->count, sizeof(*file->plans));
	open_file(file, pid);
	if (file->binary && file->planned < file->count)
		binary_keep_names(file->binary);
	if (file->binary && !catalog->untimed_by && hides_unwinder(binary_image(file->binary)))
		catalog->untimed_by = file;
	array_push(&catalog->files, file);
	return file;
}

struct code_file *catalog_find(struct catalog *catalog, const struct session_request *request,
                               int pid)
{
	char path[REQUEST_PATH + 1] = "";
	struct code_file wanted = {
		.path = memcpy(path, request->path, REQUEST_PATH),
		.build_id_size = min(request->build_id_size, (uint32_t)REQUEST_BUILD_ID),
		.file_start = request->file_start,
		.size = request->size,
		.count = request->total,
	};

	memcpy(wanted.build_id, request->build_id, wanted.build_id_size);
	if (!wanted.build_id_size) {
		char *place = path_as_seen_by(path, pid);

		if (stat(place, &wanted.status))
			wanted.status = (struct stat){ 0 };
		free(place);
	}
	array_for_each(file, &catalog->files)
		if (same_file(*file, &wanted))
			return *file;
	return catalog_add(catalog, &wanted, pid);
}

static __attribute__((noinline)) bool is_selected(struct catalog *catalog,
                                                  const struct code_file *file, uint32_t index)
{
	struct nameless room;
	struct candidate candidate = code_file_candidate(file, index, &room);

	return selection_wants(catalog->selection, &candidate);
}

static enum site_plan plan_site(struct catalog *catalog, struct code_file *file, uint32_t index)
{
	bool exposed =
		file->binary &&
		binary_needs_return_address(file->binary, file->file_start + file->offsets[index]);

	if (!selection_is_everything(catalog->selection) && !is_selected(catalog, file, index))
		return exposed ? PLAN_UNSEEN : PLAN_SKIP;
	catalog->wanted++;
	return exposed || catalog->untimed_by ? PLAN_UNTIMED : PLAN_TIMED;
}

/* The bits of the site's plan that make the program time its calls for --snapshot-when. */
static __attribute__((noinline)) uint32_t watch_bits(struct catalog *catalog,
                                                     const struct code_file *file, uint32_t index)
{
	struct candidate candidate;
	struct nameless room;
	uint32_t watch;

	candidate = code_file_candidate(file, index, &room);
	watch = selection_watch(catalog->selection, &candidate);
	if (file->plans[index] == PLAN_TIMED)
		return watch << PLAN_WATCH_SHIFT;
	if (watch)
		catalog->selection->watches.items[watch - 1].untimed = true;
	return 0;
}

void catalog_plan(struct catalog *catalog, struct code_file *file, uint32_t index)
{
	file->plans[index] = (uint8_t)plan_site(catalog, file, index);
}

uint32_t catalog_site_word(struct catalog *catalog, const struct code_file *file, uint32_t index)
{
	struct values *values = &catalog->selection->values;
	uint32_t plan = file->plans[index];

	if (catalog->selection->watches.count)
		plan |= watch_bits(catalog, file, index);
	if (values->arguments.count || values->results.count)
		plan |= values_plan(values, file, index);
	return plan << EVENT_ID_BITS | (file->first_function + index);
}

void catalog_answer(struct catalog *catalog, struct session_request *request, int pid)
{
	uint32_t first = request->first, count = min(request->count, (uint32_t)REQUEST_SITES);
	struct code_file *file = catalog_find(catalog, request, pid);

	if (!file || first > file->planned || count > file->count - first) {
		memset(request->sites, 0, sizeof(request->sites));
		request->position = 0;
		return;
	}
	for (uint32_t index = first; index < first + count; index++) {
		uint32_t *site = &request->sites[index - first];

		if (index == file->planned) {
			file->offsets[index] = *site;
			catalog_plan(catalog, file, index);
			file->planned++;
		}
		*site = catalog_site_word(catalog, file, index);
	}
	request->position = file->position;
	file->loaded_at = request->start;
}

void catalog_free(struct catalog *catalog)
{
	array_for_each(item, &catalog->files) {
		struct code_file *file = *item;

		if (file->binary)
			binary_close(file->binary);
		for (uint32_t i = 0; file->exports && i < file->count; i++)
			free(file->exports[i].name);
		free(file->exports);
		free(file->path);
		free(file->offsets);
		free(file->plans);
		free(file);
	}
	array_free(&catalog->files);
}
