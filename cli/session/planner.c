#include "cli/session/planner.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/procfs.h"
#include "cli/session/define.h"
#include "cli/symbols/entries/entries.h"
#include "common/item.h"

/* Other threads get a turn at the lock after this many sites. */
#define SITES_IN_TURN 64

static struct function *function_starting_at(struct binary *binary, uint64_t address)
{
	struct function *function = binary_function_at(binary, address);

	return function && function->address == address ? function : NULL;
}

struct function *code_file_function(const struct code_file *file, uint32_t index)
{
	if (file->entries)
		return function_starting_at(file->binary, file->entries[index].address);
	if (file->exports)
		return file->exports[index].symbol ? &file->exports[index] : NULL;
	return file->binary
	               ? binary_function_at(file->binary, file->file_start + file->offsets[index])
	               : NULL;
}

uint64_t code_file_site(const struct code_file *file, uint32_t index)
{
	return file->entries ? entry_site(&file->entries[index])
	                     : file->file_start + file->offsets[index];
}

static struct candidate nameless_candidate(uint64_t address, const char *path,
                                           struct nameless *room)
{
	snprintf(room->text, sizeof(room->text), "0x%" PRIx64, address);
	return (struct candidate){ .name = room->text, .symbol = room->text, .module = path };
}

struct candidate candidate_at(struct binary *binary, uint64_t address, const char *path,
                              struct nameless *room)
{
	const struct function *function = function_starting_at(binary, address);

	return function ? function_candidate(binary, function, path)
	                : nameless_candidate(address, path, room);
}

struct candidate code_file_candidate(const struct code_file *file, uint32_t index,
                                     struct nameless *room)
{
	const struct function *function = code_file_function(file, index);

	if (function)
		return function_candidate(file->binary, function, file->path);
	return nameless_candidate(file->file_start + file->offsets[index], file->path, room);
}

void planner_init(struct planner *planner, struct selection *selection)
{
	*planner = (struct planner){ .catalog.ops = &define_ops,
		                     .selection = selection,
		                     .gate = PTHREAD_MUTEX_INITIALIZER,
		                     .lock = PTHREAD_MUTEX_INITIALIZER };
}

/* Whoever waits holds the gate, so a thread that lets go cannot take the lock straight back. */
void planner_lock(struct planner *planner)
{
	pthread_mutex_lock(&planner->gate);
	pthread_mutex_lock(&planner->lock);
	pthread_mutex_unlock(&planner->gate);
}

void planner_unlock(struct planner *planner)
{
	pthread_mutex_unlock(&planner->lock);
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

void code_file_try(struct code_file *file, char *place)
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
	if (proc_match_program(pid, path) == PROGRAM_DELETED)
		return xasprintf("/proc/%d/exe", pid);
	return xasprintf("/proc/%d/%s/%s", pid, path[0] == '/' ? "root" : "cwd", path);
}

static void try_deleted(struct code_file *file, int pid)
{
	char *place = file->binary ? NULL : proc_deleted_file(pid, file->loaded_at);

	if (place)
		code_file_try(file, place);
}

/* An upgrade may have put another file at the path, and only a build id would show that. */
void code_file_open(struct code_file *file, int pid)
{
	if (!file->build_id_size)
		try_deleted(file, pid);
	code_file_try(file, path_as_seen_by(file->path, pid));
	code_file_try(file, xstrdup(file->path));
	if (file->build_id_size) {
		code_file_try(file, xasprintf("/proc/%d/exe", pid));
		try_deleted(file, pid);
	}
}

/* Does what is slow about a binary, while no other thread knows of it. */
static void study(const struct code_file *file, const struct selection *selection)
{
	struct binary *binary = file->binary;
	uint64_t address = file->file_start;
	bool typed = values_are_wanted(&selection->values);

	if (!file->entries)
		binary_needs_return_address(binary, address);
	if (typed || !selection_is_everything(selection))
		binary_function_at(binary, address);
	if (typed)
		binary_source_line(binary, address, &(struct source_line){ 0 });
}

struct code_file *planner_add(struct planner *planner, const struct code_file *wanted, int pid)
{
	struct code_file *file = catalog_prepare(&planner->catalog, wanted);

	if (!file)
		return NULL;
	planner_unlock(planner);
	code_file_open(file, pid);
	if (!file->binary)
		print_warning(
			"cannot read the %s that was loaded, so its functions go by their addresses",
			file->path);
	/* A launched program waits for this. An attached one would lose events to a late search. */
	if (file->binary && file->planned < file->count)
		binary_keep_names(file->binary, !planner->attached);
	if (file->binary && file->count)
		study(file, planner->selection);
	planner_lock(planner);
	catalog_add(&planner->catalog, file);
	return file;
}

struct code_file planner_identify(struct session_request *request, int pid)
{
	struct code_file wanted = code_file_asked(request);
	char *place = path_as_seen_by(wanted.path, pid);
	struct stat status;

	wanted.loaded_at = request->start;
	if (!wanted.build_id_size && !stat(place, &status))
		wanted.stamp = file_stamp(&status);
	free(place);
	return wanted;
}

struct code_file *planner_find(struct planner *planner, struct session_request *request, int pid)
{
	struct code_file wanted = planner_identify(request, pid);

	return catalog_find(&planner->catalog, &wanted) ?: planner_add(planner, &wanted, pid);
}

static __attribute__((noinline)) bool is_selected(struct planner *planner,
                                                  const struct code_file *file, uint32_t index)
{
	struct nameless room;
	struct candidate candidate = code_file_candidate(file, index, &room);

	return selection_wants(planner->selection, &candidate);
}

static __attribute__((noinline)) bool is_counted(struct planner *planner,
                                                 const struct code_file *file, uint32_t index)
{
	struct nameless room;
	struct candidate candidate = code_file_candidate(file, index, &room);

	return selection_counts(planner->selection, &candidate);
}

static uint32_t plan_site(struct planner *planner, struct code_file *file, uint32_t index)
{
	bool exposed =
		file->binary &&
		binary_needs_return_address(file->binary, file->file_start + file->offsets[index]);

	if (!selection_is_everything(planner->selection) && !is_selected(planner, file, index))
		return exposed ? PLAN_UNSEEN : PLAN_SKIP;
	planner->catalog.wanted++;
	if (planner->selection->count.patterns.count && is_counted(planner, file, index))
		return PLAN_COUNTED | (exposed ? PLAN_UNSEEN : PLAN_SKIP);
	return exposed ? PLAN_UNTIMED : PLAN_TIMED;
}

/* The bits of the site's plan that make the program time its calls for --snapshot-when. */
static __attribute__((noinline)) uint32_t watch_bits(struct planner *planner,
                                                     const struct code_file *file, uint32_t index)
{
	struct candidate candidate;
	struct nameless room;
	uint32_t watch;

	candidate = code_file_candidate(file, index, &room);
	watch = selection_watch(planner->selection, &candidate);
	if (file->plans[index] == PLAN_TIMED)
		return watch << PLAN_WATCH_SHIFT;
	if (watch)
		planner->selection->watches.items[watch - 1].untimed = true;
	return 0;
}

void planner_plan(struct planner *planner, struct code_file *file, uint32_t index)
{
	file->plans[index] = (uint8_t)plan_site(planner, file, index);
}

uint32_t planner_site_word(struct planner *planner, const struct code_file *file, uint32_t index)
{
	struct values *values = &planner->selection->values;
	uint32_t plan = file->plans[index];

	if (planner->selection->watches.count)
		plan |= watch_bits(planner, file, index);
	if (values_are_wanted(values) &&
	    !*array_at(&planner->without_values, file->first_function + index))
		plan |= values_plan(values, file, index, plan >> PLAN_WATCH_SHIFT);
	return plan << EVENT_ID_BITS | (file->first_function + index);
}

static void answer_functions(struct planner *planner, struct session_request *request, int pid)
{
	uint32_t first = request->first, count = min(request->count, (uint32_t)REQUEST_SITES);
	struct code_file *file = planner_find(planner, request, pid);

	if (!file || first > file->planned || count > file->count - first) {
		memset(request->sites, 0, sizeof(request->sites));
		request->position = 0;
		return;
	}
	for (uint32_t index = first; index < first + count; index++) {
		uint32_t *site = &request->sites[index - first];

		if (index == file->planned) {
			file->offsets[index] = *site;
			planner_plan(planner, file, index);
			code_file_count_planned(file);
		}
		*site = planner_site_word(planner, file, index);
		if (index % SITES_IN_TURN == 0) {
			planner_unlock(planner);
			planner_lock(planner);
		}
	}
	request->position = file->position;
	file->loaded_at = request->start;
}

static void answer_tracepoints(struct planner *planner, struct session_request *request)
{
	struct session_request asked = *request;
	const char *items = (const char *)asked.sites;
	uint32_t *answer = memset(request->sites, 0, sizeof(request->sites));

	for_each_item(item, items, items + min(asked.count, sizeof(asked.sites))) {
		struct candidate candidate = { .name = item_name(item), .module = asked.path };

		planner->saw_tracepoints = true;
		if (pattern_set_matches(&planner->selection->tracepoints, &candidate))
			*answer = catalog_tracepoint(&planner->catalog, item);
		answer++;
	}
}

void planner_answer(struct planner *planner, struct session_request *shared, int pid)
{
	const size_t start = offsetof(struct session_request, path);
	struct session_request request = *shared;

	request.path[sizeof(request.path) - 1] = '\0';
	planner_lock(planner);
	if (request.kind == REQUEST_TRACEPOINTS)
		answer_tracepoints(planner, &request);
	else if (request.kind == REQUEST_PROBES)
		probes_answer(planner, &request, pid);
	else if (request.kind == REQUEST_ENTRIES)
		plain_answer(planner, &request, pid);
	else if (request.kind == REQUEST_IMPORTS)
		libcalls_answer(planner, &request, pid);
	else
		answer_functions(planner, &request, pid);
	planner_unlock(planner);
	memcpy((char *)shared + start, (char *)&request + start, sizeof(request) - start);
}

void planner_free(struct planner *planner)
{
	array_for_each(item, &planner->catalog.files) {
		struct code_file *file = *item;

		if (file->binary)
			binary_close(file->binary);
		for (uint32_t i = 0; file->exports && i < file->count; i++) {
			free(file->exports[i].name);
			free((void *)file->exports[i].symbol);
		}
		free(file->exports);
	}
	catalog_free(&planner->catalog);
	array_free(&planner->without_values);
	libcalls_free(&planner->libcalls);
	plain_free(&planner->plain);
	probe_files_free(&planner->probes);
	places_free(&planner->places);
}
