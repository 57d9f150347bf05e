#include "cli/session/define.h"

#include <stdio.h>

#include "common/glob.h"
#include "trace/write/writer.h"

static void define_module(struct definitions *definitions, const struct code_file *file)
{
	bool *defined = array_at(&definitions->modules, file->id);
	char build_id[2 * REQUEST_BUILD_ID + 1] = "";

	if (*defined)
		return;
	*defined = true;
	for (size_t i = 0; i < file->build_id_size; i++)
		snprintf(build_id + 2 * i, 3, "%02x", file->build_id[i]);
	trace_writer_module(definitions->writer,
	                    &(struct trace_module_def){ file->id, file->path, build_id });
}

static void define_once(struct definitions *definitions, const struct code_file *file, uint32_t id)
{
	bool *defined = array_at(&definitions->functions, id);
	uint32_t index = id - file->first_function;
	struct trace_function_def def = { .id = id, .module = file->id };
	struct function *function;
	struct nameless room;

	if (*defined)
		return;
	*defined = true;
	define_module(definitions, file);
	function = code_file_function(file, index);
	def.symbol = code_file_candidate(file, index, &room).symbol;
	def.name = function ? function_name(function) : def.symbol;
	def.address = function ? function->address : file->file_start + file->offsets[index];
	trace_writer_function(definitions->writer, &def);
	for (const struct alias *alias = function ? function->aliases : NULL; alias;
	     alias = alias->next)
		trace_writer_function(
			definitions->writer,
			&(struct trace_function_def){ .id = id, .alias = alias->symbol });
	values_define(&definitions->catalog->selection->values, definitions->writer, id);
	if (file->plans[index] == PLAN_UNTIMED)
		trace_writer_note(definitions->writer,
		                  &(struct trace_note_def){ TRACE_NOTE_UNTIMED, id, 0,
		                                            "it depends on its return address" });
}

void define_note(struct definitions *definitions, const struct trace_note_def *note)
{
	define_once(definitions, catalog_by_function(definitions->catalog, note->subject),
	            note->subject);
	trace_writer_note(definitions->writer, note);
}

/* The timed function that made the call which returns to @position. */
static uint32_t caller_at(const struct catalog *catalog, uint64_t position)
{
	const struct code_file *file = catalog_by_position(catalog, position - 1);
	uint32_t index;

	if (!file)
		return NEST_NO_FUNCTION;
	index = code_file_site_around(file, file->file_start + (position - 1 - file->position));
	if (index == file->count || file->plans[index] != PLAN_TIMED)
		return NEST_NO_FUNCTION;
	return file->first_function + index;
}

/* Boost.Context begins every stack with an instance of one of these templates. */
static bool starts_stack(const struct code_file *file, uint32_t id)
{
	struct nameless room;
	const char *symbol = code_file_candidate(file, id - file->first_function, &room).symbol;

	return glob_match("_ZN5boost7context6detail11fiber_entryI*", symbol) ||
	       glob_match("_ZN5boost7context6detail13context_entryI*", symbol);
}

static const struct code_file *new_edge(struct definitions *definitions, uint32_t function,
                                        uint64_t position, struct nest_edge *edge)
{
	const struct code_file *file = catalog_by_function(definitions->catalog, function);

	if (!file)
		return NULL;
	define_once(definitions, file, function);
	*edge = (struct nest_edge){
		.id = trace_writer_edge(definitions->writer, function, NULL, 0),
		.function = function,
		.caller = caller_at(definitions->catalog, position),
	};
	if (position == POSITION_SIGNAL_RETURN)
		edge->origin = NEST_FROM_SIGNAL;
	else if (position == POSITION_STACK_END || starts_stack(file, function))
		edge->origin = NEST_FROM_NEW_STACK;
	else if (position >= POSITION_FIRST_FILE)
		array_push(&definitions->edges, (struct defined_edge){ edge->id, position });
	return file;
}

bool define_edge(void *context, uint32_t id, struct nest_edge *edge)
{
	struct definitions *definitions = context;
	uint64_t key = id < session_edge_limit(&definitions->map->config)
	                       ? definitions->map->edges[id]
	                       : 0;

	return new_edge(definitions, (uint32_t)key & EVENT_MAX_ID, key >> EVENT_ID_BITS, edge);
}

bool define_function(void *context, uint32_t id, struct nest_edge *edge, unsigned *flags)
{
	struct definitions *definitions = context;
	struct selection *selection = definitions->catalog->selection;
	const struct code_file *file = new_edge(definitions, id, POSITION_UNKNOWN, edge);
	struct candidate candidate;
	struct nameless room;

	if (!file)
		return false;
	candidate = code_file_candidate(file, id - file->first_function, &room);
	*flags = 0;
	if (pattern_set_matches(&selection->only_under, &candidate))
		*flags |= NEST_ONLY_UNDER;
	if (pattern_set_matches(&selection->not_under, &candidate))
		*flags |= NEST_NOT_UNDER;
	return true;
}

static bool source_at(const struct code_file *file, uint64_t offset, struct source_line *source)
{
	return file->binary && binary_source_line(file->binary, file->file_start + offset, source);
}

void define_source_lines(struct definitions *definitions)
{
	struct source_line source;

	for (uint32_t id = 0; id < definitions->functions.count; id++) {
		const struct code_file *file =
			definitions->functions.items[id]
				? catalog_by_function(definitions->catalog, id)
				: NULL;

		if (file && source_at(file, file->offsets[id - file->first_function], &source))
			trace_writer_function(definitions->writer,
			                      &(struct trace_function_def){ .id = id,
			                                                    .file = source.file,
			                                                    .line = source.line });
	}
	array_for_each(edge, &definitions->edges) {
		const struct code_file *file =
			catalog_by_position(definitions->catalog, edge->position - 1);

		if (file && source_at(file, edge->position - 1 - file->position, &source))
			trace_writer_call_site(definitions->writer, edge->id, source.file,
			                       source.line);
	}
}

void definitions_free(struct definitions *definitions)
{
	array_free(&definitions->modules);
	array_free(&definitions->functions);
	array_free(&definitions->edges);
}
