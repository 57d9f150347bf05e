#include "trace/pipeline/catalog.h"

#include <latent/item.h>
#include <stdlib.h>
#include <string.h>

#define CHUNK_SIZE ((size_t)64 << 10)
#define MAX_POSITION (UINT64_C(1) << (64 - EVENT_ID_BITS))

struct catalog_chunk {
	struct catalog_chunk *older;
	size_t size, used;
};

/* Zeroed memory that lasts until catalog_free(), or NULL. */
static void *catalog_alloc(struct catalog *catalog, size_t size)
{
	struct catalog_chunk *chunk = catalog->memory;

	size = align_up(size, sizeof(void *));
	if (!chunk || size > chunk->size - chunk->used) {
		size_t room = max(sizeof(*chunk) + size, CHUNK_SIZE);

		chunk = catalog->ops->alloc(room);
		if (!chunk)
			return NULL;
		*chunk = (struct catalog_chunk){ catalog->memory, room, sizeof(*chunk) };
		catalog->memory = chunk;
	}
	chunk->used += size;
	return (char *)chunk + chunk->used - size;
}

void *catalog_keep(struct catalog *catalog, const void *data, size_t size)
{
	void *copy = catalog_alloc(catalog, size);

	return copy ? memcpy(copy, data, size) : NULL;
}

void catalog_free(struct catalog *catalog)
{
	for (struct catalog_chunk *chunk = catalog->memory, *older; chunk; chunk = older) {
		older = chunk->older;
		catalog->ops->free(chunk, chunk->size);
	}
	*catalog = (struct catalog){ .ops = catalog->ops };
}

/* Makes room in a list for one more item. */
#define reserve(catalog, list)                                                                 \
	({                                                                                     \
		size_t room_ = 2 * (list)->capacity + 8;                                       \
		void *items_ = (list)->count < (list)->capacity                                \
		                       ? NULL                                                  \
		                       : catalog_alloc(catalog, room_ * sizeof(void *));       \
		if (items_) {                                                                  \
			if ((list)->count)                                                     \
				memcpy(items_, (list)->items, (list)->count * sizeof(void *)); \
			__atomic_store_n(&(list)->items, items_, __ATOMIC_RELEASE);            \
			(list)->capacity = room_;                                              \
		}                                                                              \
		(list)->count < (list)->capacity;                                              \
	})

#define append(list, item)                                                             \
	({                                                                             \
		(list)->items[(list)->count] = (item);                                 \
		__atomic_store_n(&(list)->count, (list)->count + 1, __ATOMIC_RELEASE); \
	})

struct file_stamp file_stamp(const struct stat *status)
{
	return (struct file_stamp){ status->st_dev, status->st_ino,
		                    (uint64_t)status->st_mtim.tv_sec * NSEC_PER_SEC +
		                            (uint64_t)status->st_mtim.tv_nsec };
}

struct code_file code_file_asked(struct session_request *request)
{
	struct code_file file = {
		.path = request->path,
		.build_id_size = min(request->build_id_size, (uint32_t)REQUEST_BUILD_ID),
		.file_start = request->file_start,
		.size = request->size,
		.count = request->total,
	};

	memcpy(file.build_id, request->build_id, file.build_id_size);
	return file;
}

bool code_file_is_like(const struct code_file *file, const struct code_file *wanted)
{
	return file->count == wanted->count && file->size == wanted->size &&
	       !memcmp(file->build_id, wanted->build_id, sizeof(file->build_id)) &&
	       !memcmp(&file->stamp, &wanted->stamp, sizeof(file->stamp)) &&
	       !strcmp(file->path, wanted->path);
}

struct code_file *catalog_find(const struct catalog *catalog, const struct code_file *wanted)
{
	for (size_t i = 0; i < catalog->files.count; i++) {
		struct code_file *file = catalog->files.items[i];

		if (code_file_is_like(file, wanted))
			return file;
	}
	return NULL;
}

struct code_file *catalog_prepare(struct catalog *catalog, const struct code_file *wanted)
{
	size_t known = catalog->files.count;
	const struct code_file *last = known ? catalog->files.items[known - 1] : NULL;
	uint32_t first_function = last ? last->first_function + last->count : 1;
	uint64_t position = last ? last->position + last->size : POSITION_FIRST_FILE;
	struct code_file *file = NULL;

	if (known < CATALOG_MAX_FILES && wanted->count <= EVENT_MAX_ID - first_function &&
	    wanted->size <= MAX_POSITION - position && reserve(catalog, &catalog->files))
		file = catalog_keep(catalog, wanted, sizeof(*file));
	if (file) {
		file->id = (uint32_t)known + 1;
		file->first_function = first_function;
		file->position = position;
		file->path = catalog_keep(catalog, wanted->path, strlen(wanted->path) + 1);
		file->offsets = catalog_alloc(catalog, file->count * sizeof(*file->offsets));
		file->plans = catalog_alloc(catalog, file->count);
		if (file->path && file->offsets && file->plans)
			return file;
	}
	catalog->refused++;
	return NULL;
}

void catalog_add(struct catalog *catalog, struct code_file *file)
{
	append(&catalog->files, file);
}

uint32_t catalog_tracepoint(struct catalog *catalog, const struct latent_item *item)
{
	size_t count = catalog->tracepoints.count;
	struct latent_item *copy;

	for (size_t i = 0; i < count; i++) {
		const struct latent_item *known = catalog->tracepoints.items[i];

		if (!memcmp(known, item, offsetof(struct latent_item, object)) &&
		    !memcmp(known + 1, item + 1, item->size - sizeof(*item)))
			return (uint32_t)i + CATALOG_FIRST_TRACEPOINT;
	}
	if (count + CATALOG_FIRST_TRACEPOINT > EVENT_MAX_ID ||
	    !reserve(catalog, &catalog->tracepoints))
		return 0;
	copy = catalog_keep(catalog, item, item->size);
	if (!copy)
		return 0;
	append(&catalog->tracepoints, copy);
	return (uint32_t)count + CATALOG_FIRST_TRACEPOINT;
}

void catalog_note(struct catalog *catalog, struct trace_note_def note)
{
	struct trace_note_def *copy;

	note.text = catalog_keep(catalog, note.text, strlen(note.text) + 1);
	copy = catalog_keep(catalog, &note, sizeof(note));
	if (copy && reserve(catalog, &catalog->notes))
		append(&catalog->notes, copy);
}

static int compare_function(const void *key, const void *item)
{
	const struct code_file *file = *(struct code_file *const *)item;
	uint32_t function = *(const uint32_t *)key;

	return function < file->first_function
	               ? -1
	               : function - file->first_function >= code_file_planned(file);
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
	size_t count = catalog_count(&catalog->files);
	struct code_file **found = NULL;

	if (count)
		found = bsearch(key, &catalog_item(&catalog->files, 0), count, sizeof(void *),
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

uint32_t catalog_function_at(struct catalog *catalog, uint64_t position)
{
	const struct code_file *file = catalog_by_position(catalog, position);
	uint32_t low = 0, high = file ? code_file_planned(file) : 0;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (file->offsets[middle] <= position - file->position)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || file->plans[low - 1] != PLAN_TIMED ||
	    !catalog->ops->holds(catalog, file, low - 1, position - file->position))
		return 0;
	return file->first_function + low - 1;
}
