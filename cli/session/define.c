#include "cli/session/define.h"

#include "cli/session/planner.h"
#include "cli/symbols/entries/entries.h"
#include "cli/symbols/inlining.h"
#include "trace/nest/nest.h"

static void *alloc(size_t size)
{
	return calloc(1, size);
}

static void release(void *memory, size_t size)
{
	(void)size;
	free(memory);
}

static struct planner *lock(struct catalog *catalog)
{
	struct planner *planner = container_of(catalog, struct planner, catalog);

	planner_lock(planner);
	return planner;
}

static unsigned define(struct catalog *catalog, const struct code_file *file, uint32_t index,
                       struct trace_function_def *def, struct trace_writer *writer)
{
	struct planner *planner = lock(catalog);
	struct selection *selection = planner->selection;
	struct function *function = code_file_function(file, index);
	struct nameless room;
	struct candidate candidate = code_file_candidate(file, index, &room);
	unsigned flags = 0;

	if (function) {
		def->symbol = function->symbol;
		def->name = function_name(function);
		def->address = function->address;
	}
	trace_writer_function(writer, def);
	for (const struct alias *alias = function ? function->aliases : NULL; alias;
	     alias = alias->next)
		trace_writer_function(writer, &(struct trace_function_def){
						      .id = def->id, .alias = alias->symbol });
	recipes_define(&selection->values.book, writer, def->id);
	if (pattern_set_matches(&selection->only_under, &candidate))
		flags |= NEST_ONLY_UNDER;
	if (pattern_set_matches(&selection->not_under, &candidate))
		flags |= NEST_NOT_UNDER;
	if (value_patterns_match(&selection->values.conditions, &candidate))
		flags |= NEST_CONDITIONAL;
	planner_unlock(planner);
	return flags;
}

static bool holds(struct catalog *catalog, const struct code_file *file, uint32_t index,
                  uint64_t offset)
{
	struct planner *planner = lock(catalog);
	const struct function *function = code_file_function(file, index);
	bool held = file->entries
	                    ? offset - file->offsets[index] < file->entries[index].size
	                    : function && file->binary &&
	                              function == binary_function_at(file->binary,
	                                                             file->file_start + offset);

	planner_unlock(planner);
	return held;
}

static const char *source(struct catalog *catalog, const struct code_file *file, uint64_t offset,
                          uint32_t *line)
{
	struct planner *planner = lock(catalog);
	struct source_line found = { 0 };
	bool known = file->binary &&
	             binary_user_line(file->binary, file->file_start + offset, &found, NULL);

	planner_unlock(planner);
	*line = found.line;
	return known ? found.file : NULL;
}

static struct catalog_place place(struct catalog *catalog, uint64_t position, bool is_code)
{
	struct planner *planner = lock(catalog);
	struct catalog_place found = places_find(&planner->places, catalog, position, is_code);

	planner_unlock(planner);
	return found;
}

static uint32_t thread(struct catalog *catalog, uint32_t pid, uint32_t own_tid)
{
	struct planner *planner = lock(catalog);
	uint32_t tid = places_find_thread(&planner->places, pid, own_tid);

	planner_unlock(planner);
	return tid;
}

const struct catalog_ops define_ops = { alloc, release, define, holds, source, place, thread };
