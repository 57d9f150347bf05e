#include "cli/session/recover.h"

#include <string.h>
#include <sys/mman.h>

#include "cli/session/copy.h"
#include "cli/session/sink.h"
#include "cli/symbols/core.h"
#include "common/item.h"
#include "trace/drain/flight.h"

/* The start of struct session, which is all that it takes to recognise and measure an arena. */
#define HEADER_SIZE offsetof(struct session, recorder)

/* The library keeps an arena's header in a mapping of its own. */
static bool find_arena(const struct core *core, struct session *header)
{
	array_for_each(segment, &core->segments)
		if (core_read(core, (void *)segment->address, header, HEADER_SIZE) &&
		    header->magic == SESSION_MAGIC &&
		    (header->version != SESSION_VERSION || header->address == segment->address))
			return true;
	return false;
}

/* The threads were stopped anywhere, so the rings are copied as if they ran. */
static bool read_rings(const struct core *core, const struct session *header,
                       struct session_map *copy)
{
	const struct session_config *config = &header->config;
	struct session_map dumped;
	bool whole;

	if (config->blocks > SESSION_MAX_BLOCKS || config->threads > SESSION_MAX_THREADS)
		return false;
	session_map_init(&dumped, arena_blank(config), config);
	whole = core_read_sparse(core, header->address, dumped.header, session_size(config)) > 0;
	if (whole)
		flight_copy(&dumped, arena_blank(config), copy);
	munmap(dumped.header, session_size(config));
	return whole;
}

/* Item @at of a list of the dumped catalog, and the first @size bytes of it. */
static const void *read_item(const struct core *core, const void *items, size_t at, void *to,
                             size_t size)
{
	const void *item;

	if (core_read(core, (void *)((uintptr_t)items + at * sizeof(item)), &item, sizeof(item)) &&
	    core_read(core, item, to, size))
		return item;
	return NULL;
}

static bool read_file(const struct core *core, const struct catalog *dumped, size_t at,
                      struct catalog *catalog)
{
	struct code_file old, wanted, *file;
	char path[REQUEST_PATH + 1] = "";

	if (!read_item(core, dumped->files.items, at, &old, sizeof(old)) ||
	    old.build_id_size > REQUEST_BUILD_ID || old.planned > old.count ||
	    core_read_sparse(core, (uintptr_t)old.path, path, REQUEST_PATH) <= 0)
		return false;
	wanted = old;
	wanted.path = path;
	wanted.symbols = NULL;
	wanted.binary = NULL;
	wanted.exports = NULL;
	file = catalog_prepare(catalog, &wanted);
	if (!file || !core_read(core, old.offsets, file->offsets, old.count * sizeof(uint32_t)) ||
	    !core_read(core, old.plans, file->plans, old.count))
		return false;
	catalog_add(catalog, file);
	return file->first_function == old.first_function && file->position == old.position;
}

static bool read_tracepoint(const struct core *core, const struct catalog *dumped, size_t at,
                            struct catalog *catalog)
{
	union {
		struct latent_item item;
		char bytes[REQUEST_SITES * sizeof(uint32_t)];
	} room;
	const void *old = read_item(core, dumped->tracepoints.items, at, &room, sizeof(room.item));

	return old && room.item.size <= sizeof(room) &&
	       core_read(core, old, &room, room.item.size) &&
	       item_next(&room, room.bytes + room.item.size, NULL) == &room.item &&
	       catalog_tracepoint(catalog, &room.item) == at + CATALOG_FIRST_TRACEPOINT;
}

#define terminate(text) ((text)[sizeof(text) - 1] = 0)

static bool read_catalog(const struct core *core, uint64_t address, struct catalog *catalog)
{
	struct catalog dumped;
	bool good = core_read(core, (void *)address, &dumped, sizeof(dumped));

	for (size_t at = 0; good && at < dumped.files.count; at++)
		good = read_file(core, &dumped, at, catalog);
	for (size_t at = 0; good && at < dumped.tracepoints.count; at++)
		good = read_tracepoint(core, &dumped, at, catalog);
	if (!good)
		return false;
	catalog->wanted = dumped.wanted;
	catalog->refused = dumped.refused;
	catalog->run = dumped.run;
	terminate(catalog->run.recorder);
	terminate(catalog->run.clock);
	terminate(catalog->run.host);
	terminate(catalog->run.cpu);
	terminate(catalog->run.system);
	return true;
}

/* Without a build id, only the time of its last change vouches for a file. */
static void try_place(struct code_file *file, char *place)
{
	struct stat status;

	if (file->build_id_size ||
	    (!stat(place, &status) && file_stamp(&status).modified_ns == file->stamp.modified_ns))
		code_file_try(file, place);
	else
		free(place);
}

static void find_binary(struct code_file *file, const char *core_path)
{
	const char *name = basename(file->path);

	try_place(file, xstrdup(file->path));
	try_place(file,
	          xasprintf("%.*s%s", (int)(basename(core_path) - core_path), core_path, name));
	try_place(file, xstrdup(name));
	if (!file->binary)
		print_warning(
			"%s is missing, or is not the build that ran, so its functions go by their addresses\n"
			"Put that build beside the core dump, under the same name.",
			file->path);
}

/* A core dump does not say when it was made, so the trace ends with the last event. */
static void describe_copy(struct arena_copy *copy, const struct core *core,
                          const struct catalog_run *run)
{
	copy->clock = (struct nest_clock){ run->start_ticks & EVENT_TIME_MASK, run->start_ns,
		                           run->scale, run->reading_cost };
	copy->end_ticks = flight_last_event(&copy->map, copy->clock.base_ticks);
	if (arena_copy_list_threads(copy))
		die("out of memory");
	for (size_t i = 0; i < copy->thread_count; i++)
		array_for_each(tid, &core->tids)
			if (*tid == copy->threads[i].tid)
				copy->threads[i].seen_ns = UINT64_MAX;
}

static bool write_trace(struct sink *sink, struct arena_copy *copy, const struct core *core,
                        const char *output)
{
	char *reason = core->signal ? xasprintf("%s in thread %u", strsignal(core->signal),
	                                        core->tids.items[0])
	                            : xstrdup("a core dump");
	struct ending ending = {
		.run = { .reason = reason,
		         .ending = core->signal ? TRACE_ENDING_SIGNAL : TRACE_ENDING_SNAPSHOT,
		         .status = (uint32_t)core->signal },
	};
	bool written = tracefile_open(&sink->file, output) && sink_write_copy(sink, copy, &ending);

	if (written && sink->pipeline.events)
		print_notice("wrote %s: %s", output, reason);
	free(reason);
	return written;
}

static bool read_recording(const struct core *core, const char *path, struct catalog *catalog,
                           struct session_map *copy)
{
	struct session *header =
		allocated(aligned_alloc(_Alignof(struct session), sizeof(*header)));
	bool found = find_arena(core, header), known = found && header->version == SESSION_VERSION;
	bool whole = known && read_catalog(core, header->catalog_address, catalog) &&
	             read_rings(core, header, copy);

	free(header);
	if (whole && core->cut)
		print_warning("%s is cut short, but holds the whole recording", path);
	else if (found && !known)
		print_error("%s holds a recording by another release of latent\n"
		            "Use the latent that came with the program's liblatent.",
		            path);
	else if (core->cut)
		print_error(
			"%s is cut short, and holds no whole recording\n"
			"Look for a limit such as `ulimit -c`, a full disk or an unfinished copy.",
			path);
	else if (!found)
		print_error(
			"%s holds no recording\n"
			"The program must call latent_record_start(). Under `latent record`, a crash is in that command's trace.",
			path);
	else if (!whole)
		print_error(
			"the recording in %s is damaged\n"
			"The program may have written over it. `latent record --ring` keeps more of it out of reach.",
			path);
	return whole;
}

bool recover_core(const char *path, const char *output)
{
	struct core core;
	struct record_settings settings = { .command = core.command };
	struct arena_copy copy = { 0 };
	struct planner planner;
	bool good;

	planner_init(&planner, &settings.selection);
	good = core_open(&core, path) && read_recording(&core, path, &planner.catalog, &copy.map);
	if (good) {
		array_for_each(file, &planner.catalog.files)
			find_binary(*file, path);
		describe_copy(&copy, &core, &planner.catalog.run);
		good = write_trace(&(struct sink){ .settings = &settings, .planner = &planner },
		                   &copy, &core, output);
		arena_copy_free(&copy);
	}
	planner_free(&planner);
	core_close(&core);
	return good;
}
