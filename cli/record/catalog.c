#include "cli/record/catalog.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MAX_IMAGES 65536
#define MAX_POSITION (UINT64_C(1) << (64 - EVENT_ID_BITS))

struct function *image_function(const struct image *image, uint32_t index)
{
	return image->binary ? binary_function_at(image->binary,
	                                          image->file_start + image->offsets[index])
	                     : NULL;
}

struct candidate image_candidate(const struct image *image, uint32_t index, struct nameless *room)
{
	const struct function *function = image_function(image, index);

	if (function)
		return (struct candidate){ function->name, function->symbol, image->path };
	snprintf(room->text, sizeof(room->text), "0x%" PRIx64,
	         image->file_start + image->offsets[index]);
	return (struct candidate){ room->text, room->text, image->path };
}

uint32_t image_site_around(const struct image *image, uint64_t address)
{
	const struct function *function =
		image->binary ? binary_function_at(image->binary, address) : NULL;
	uint32_t low = 0, high = image->planned;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (image->file_start + image->offsets[middle] <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return function && low && image_function(image, low - 1) == function ? low - 1
	                                                                     : image->count;
}

static int compare_function(const void *key, const void *item)
{
	const struct image *image = *(struct image *const *)item;
	uint32_t function = *(const uint32_t *)key;

	return function < image->first_function
	               ? -1
	               : function - image->first_function >= image->planned;
}

static int compare_position(const void *key, const void *item)
{
	const struct image *image = *(struct image *const *)item;
	uint64_t position = *(const uint64_t *)key;

	return position < image->position ? -1 : position - image->position >= image->size;
}

static struct image *search(const struct catalog *catalog, const void *key, comparison_fn_t compare)
{
	struct image **found = NULL;

	if (catalog->images.count)
		found = bsearch(key, catalog->images.items, catalog->images.count, sizeof(void *),
		                compare);
	return found ? *found : NULL;
}

struct image *catalog_by_function(const struct catalog *catalog, uint32_t function)
{
	return search(catalog, &function, compare_function);
}

struct image *catalog_by_position(const struct catalog *catalog, uint64_t position)
{
	return search(catalog, &position, compare_position);
}

static bool has_build_id(const struct image *image, const uint8_t *id, size_t size)
{
	return min(size, sizeof(image->build_id)) == image->build_id_size &&
	       (!size || !memcmp(id, image->build_id, image->build_id_size));
}

/* Takes @place, which it frees, for the image's file if the build id agrees. */
static void try_file(struct image *image, char *place)
{
	int fd = image->binary ? -1 : open(place, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	const uint8_t *id = NULL;
	struct binary *binary;
	struct stat file;

	if (fd >= 0 && !fstat(fd, &file) && S_ISREG(file.st_mode) &&
	    !binary_open_fd(fd, image->path, &binary)) {
		size_t size = binary_build_id(binary, &id);

		if (has_build_id(image, id, size))
			image->binary = binary;
		else
			binary_close(binary);
	}
	if (fd >= 0)
		close(fd);
	free(place);
}

/* The process may have another root, another directory or other descriptors. */
static char *as_seen_by(const char *path, int pid)
{
	static const char self[] = "/proc/self/";

	if (!strncmp(path, self, strlen(self)))
		return xasprintf("/proc/%d/%s", pid, path + strlen(self));
	return xasprintf("/proc/%d/%s/%s", pid, path[0] == '/' ? "root" : "cwd", path);
}

static void open_file(struct image *image, int pid)
{
	try_file(image, as_seen_by(image->path, pid));
	try_file(image, xstrdup(image->path));
	if (image->build_id_size)
		try_file(image, xasprintf("/proc/%d/exe", pid));
	if (!image->binary)
		print_warning(
			"cannot read the %s that was loaded, so its functions go by their addresses",
			image->path);
}

static bool same_image(const struct image *a, const struct image *b)
{
	return a->count == b->count && a->size == b->size &&
	       has_build_id(a, b->build_id, b->build_id_size) && !strcmp(a->path, b->path) &&
	       a->file.st_ino == b->file.st_ino && a->file.st_dev == b->file.st_dev &&
	       a->file.st_mtim.tv_sec == b->file.st_mtim.tv_sec &&
	       a->file.st_mtim.tv_nsec == b->file.st_mtim.tv_nsec;
}

static struct image *add_image(struct catalog *catalog, struct image *wanted, int pid)
{
	const struct image *last = catalog->images.count ? *array_last(&catalog->images) : NULL;
	struct image *image;

	wanted->id = (uint32_t)catalog->images.count + 1;
	wanted->first_function = last ? last->first_function + last->count : 1;
	wanted->position = last ? last->position + last->size : POSITION_FIRST_FILE;
	if (wanted->id > MAX_IMAGES || wanted->count > EVENT_MAX_ID - wanted->first_function ||
	    wanted->size > MAX_POSITION - wanted->position) {
		catalog->full = true;
		return NULL;
	}
	image = xmalloc(sizeof(*image));
	*image = *wanted;
	image->path = xstrdup(wanted->path);
	image->offsets = xcalloc(image->count, sizeof(*image->offsets));
	image->plans = xcalloc(image->count, sizeof(*image->plans));
	open_file(image, pid);
	array_push(&catalog->images, image);
	return image;
}

static struct image *find_image(struct catalog *catalog, const struct session_request *request,
                                int pid)
{
	char path[REQUEST_PATH + 1] = "";
	struct image wanted = {
		.path = memcpy(path, request->path, REQUEST_PATH),
		.build_id_size = min(request->build_id_size, (uint32_t)REQUEST_BUILD_ID),
		.file_start = request->file_start,
		.size = request->size,
		.count = request->total,
	};

	memcpy(wanted.build_id, request->build_id, wanted.build_id_size);
	if (!wanted.build_id_size) {
		char *place = as_seen_by(path, pid);

		if (stat(place, &wanted.file))
			wanted.file = (struct stat){ 0 };
		free(place);
	}
	array_for_each(image, &catalog->images)
		if (same_image(*image, &wanted))
			return *image;
	return add_image(catalog, &wanted, pid);
}

static enum site_plan plan_site(struct catalog *catalog, struct image *image, uint32_t index)
{
	bool exposed = image->binary &&
	               binary_needs_return_address(image->binary,
	                                           image->file_start + image->offsets[index]);

	if (!selection_is_everything(catalog->selection)) {
		struct nameless room;
		struct candidate candidate = image_candidate(image, index, &room);

		if (!selection_wants(catalog->selection, &candidate))
			return exposed ? PLAN_UNSEEN : PLAN_SKIP;
	}
	catalog->wanted++;
	return exposed ? PLAN_UNTIMED : PLAN_TIMED;
}

void catalog_answer(struct catalog *catalog, struct session_request *request, int pid)
{
	uint32_t first = request->first, count = min(request->count, (uint32_t)REQUEST_SITES);
	struct image *image = find_image(catalog, request, pid);

	if (!image || first > image->planned || count > image->count - first) {
		memset(request->sites, 0, sizeof(request->sites));
		request->position = 0;
		return;
	}
	for (uint32_t index = first; index < first + count; index++) {
		uint32_t *site = &request->sites[index - first];

		if (index == image->planned) {
			image->offsets[index] = *site;
			image->plans[index] = (uint8_t)plan_site(catalog, image, index);
			image->planned++;
		}
		*site = (uint32_t)image->plans[index] << EVENT_ID_BITS |
		        (image->first_function + index);
	}
	request->position = image->position;
}

void catalog_free(struct catalog *catalog)
{
	array_for_each(item, &catalog->images) {
		struct image *image = *item;

		if (image->binary)
			binary_close(image->binary);
		free(image->path);
		free(image->offsets);
		free(image->plans);
		free(image);
	}
	array_free(&catalog->images);
}
