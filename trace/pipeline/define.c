#include "trace/pipeline/define.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/glob.h"
#include "common/item.h"

/* A function's byte also holds its NEST_* flags. */
#define DEFINED 0x80U
#define STARTS_STACK 0x40U

static bool is_first_use(struct pipeline *pipeline, struct trace_table *table, uint32_t id)
{
	uint8_t *state = trace_table_at(table, id, 1, &pipeline->error);

	return state && !*state && (*state = DEFINED);
}

void define_thread(struct pipeline *pipeline, const struct source_thread *thread)
{
	struct trace_thread_def def = { thread->id, thread->process, thread->tid, thread->name };
	struct trace_process_def process = { thread->process, thread->pid, thread->parent_pid,
		                             thread->program, thread->command };

	if (pipeline_is_endless(pipeline))
		def = (struct trace_thread_def){ .id = thread->id, .tid = thread->tid };
	else if (is_first_use(pipeline, &pipeline->processes, process.id))
		trace_writer_process(pipeline->writer, &process);
	trace_writer_thread(pipeline->writer, &def);
}

static void define_file(struct pipeline *pipeline, const struct code_file *file)
{
	char build_id[2 * REQUEST_BUILD_ID + 1] = "";

	if (!is_first_use(pipeline, &pipeline->files, file->id))
		return;
	for (size_t i = 0; i < file->build_id_size; i++)
		snprintf(build_id + 2 * i, 3, "%02x", file->build_id[i]);
	trace_writer_module(pipeline->writer,
	                    &(struct trace_module_def){ file->id, file->path, build_id });
}

/* Boost.Context begins every stack with an instance of one of these templates. */
static bool starts_stack(const char *symbol)
{
	return glob_match("_ZN5boost7context6detail11fiber_entryI*", symbol) ||
	       glob_match("_ZN5boost7context6detail13context_entryI*", symbol);
}

static unsigned write_function(struct pipeline *pipeline, const struct code_file *file, uint32_t id)
{
	struct catalog *catalog = pipeline->options.catalog;
	uint32_t index = id - file->first_function;
	char nameless[24];
	struct trace_function_def def = { .id = id,
		                          .module = file->id,
		                          .symbol = nameless,
		                          .address = file->file_start + file->offsets[index] };
	unsigned flags;

	define_file(pipeline, file);
	snprintf(nameless, sizeof(nameless), "0x%" PRIx64, def.address);
	flags = catalog->ops->define(catalog, file, index, &def, pipeline->writer);
	/* One that is unseen by now was untimed until it was dropped. */
	if (file->plans[index] == PLAN_UNTIMED || file->plans[index] == PLAN_UNSEEN)
		trace_writer_note(pipeline->writer,
		                  &(struct trace_note_def){ TRACE_NOTE_UNTIMED, id, 0,
		                                            "it depends on its return address" });
	return flags | DEFINED | (starts_stack(def.symbol) ? STARTS_STACK : 0);
}

/* Returns the function's byte, or 0 if there is no such function. */
static unsigned define_once(struct pipeline *pipeline, uint32_t id)
{
	const struct code_file *file = catalog_by_function(pipeline->options.catalog, id);
	uint8_t *state =
		file ? trace_table_at(&pipeline->functions, id, 1, &pipeline->error) : NULL;

	if (state && !*state)
		*state = (uint8_t)write_function(pipeline, file, id);
	return state ? *state : 0;
}

static unsigned new_edge(struct pipeline *pipeline, uint32_t function, uint64_t position,
                         struct nest_edge *edge)
{
	unsigned state = define_once(pipeline, function);
	uint64_t *call_site = NULL;

	if (!state)
		return 0;
	*edge = (struct nest_edge){
		.id = trace_writer_edge(pipeline->writer, function, NULL, 0),
		.function = function,
		.caller = catalog_function_at(pipeline->options.catalog, position - 1)
		                  ?: NEST_NO_FUNCTION,
	};
	if (position == POSITION_SIGNAL_RETURN)
		edge->origin = NEST_FROM_SIGNAL;
	else if (position == POSITION_STACK_END || state & STARTS_STACK)
		edge->origin = NEST_FROM_NEW_STACK;
	else
		call_site = trace_table_at(&pipeline->call_sites, edge->id, sizeof(*call_site),
		                           &pipeline->error);
	if (call_site)
		*call_site = position;
	return state;
}

bool define_edge(void *context, uint32_t id, struct nest_edge *edge)
{
	struct pipeline *pipeline = context;
	const struct session_map *map = pipeline->options.map;
	uint64_t key = id < session_edge_limit(&map->config) ? map->edges[id] : 0;

	return new_edge(pipeline, (uint32_t)key & EVENT_MAX_ID, key >> EVENT_ID_BITS, edge);
}

bool define_function(void *pipeline, uint32_t id, struct nest_edge *edge, unsigned *flags)
{
	unsigned state = new_edge(pipeline, id, POSITION_UNKNOWN, edge);

	*flags = state & ~(DEFINED | STARTS_STACK);
	return state;
}

static enum trace_type type_of(enum latent_kind kind)
{
	static const enum trace_type types[] = {
		[LATENT_KIND_OPAQUE] = TRACE_TYPE_OPAQUE,
		[LATENT_KIND_SIGNED] = TRACE_TYPE_SIGNED,
		[LATENT_KIND_UNSIGNED] = TRACE_TYPE_UNSIGNED,
		[LATENT_KIND_FLOAT] = TRACE_TYPE_FLOAT,
		[LATENT_KIND_POINTER] = TRACE_TYPE_POINTER,
		[LATENT_KIND_STRING] = TRACE_TYPE_STRING,
	};

	return kind < ARRAY_SIZE(types) ? types[kind] : TRACE_TYPE_OPAQUE;
}

static void define_tracepoint(struct trace_writer *writer, const struct latent_item *item,
                              uint32_t id)
{
	const char *text = item_name(item), *colon = strchrnul(text, ':');
	char *provider = strndup(text, (size_t)(colon - text));

	trace_writer_tracepoint(
		writer, &(struct trace_tracepoint_def){
				.id = id, .provider = provider, .name = colon + (*colon != 0) });
	for (unsigned i = 0; i < item_argument_count(item); i++)
		trace_writer_field(writer, &(struct trace_field_def){
						   .payload = TRACE_PAYLOAD_TRACEPOINT,
						   .owner = id,
						   .position = i,
						   .type = type_of(item_argument_kind(item, i)),
						   .name = item_argument_name(item, i) });
	free(provider);
}

void define_news(struct pipeline *pipeline)
{
	const struct catalog *catalog = pipeline->options.catalog;

	while (pipeline->tracepoints < catalog_count(&catalog->tracepoints)) {
		size_t at = pipeline->tracepoints++;

		define_tracepoint(pipeline->writer, catalog_item(&catalog->tracepoints, at),
		                  (uint32_t)at + CATALOG_FIRST_TRACEPOINT);
	}
	while (pipeline->notes < catalog_count(&catalog->notes)) {
		const struct trace_note_def *note =
			catalog_item(&catalog->notes, pipeline->notes++);

		if (note->kind == TRACE_NOTE_DROPPED || note->kind == TRACE_NOTE_UNTIMED) {
			define_once(pipeline, note->subject);
			nest_function_dropped(pipeline->nest, note->subject);
		}
		trace_writer_note(pipeline->writer, note);
	}
}

void define_source_lines(struct pipeline *pipeline)
{
	struct catalog *catalog = pipeline->options.catalog;
	const uint8_t *states = pipeline->functions.items;
	const uint64_t *positions = pipeline->call_sites.items;

	for (uint32_t id = 0; id < pipeline->functions.count; id++) {
		const struct code_file *file = states[id] ? catalog_by_function(catalog, id) : NULL;
		struct trace_function_def def = { .id = id };

		if (file)
			def.file = catalog->ops->source(
				catalog, file, file->offsets[id - file->first_function], &def.line);
		if (def.file)
			trace_writer_function(pipeline->writer, &def);
	}
	for (uint32_t edge = 0; edge < pipeline->call_sites.count; edge++) {
		uint64_t call = positions[edge] - 1;
		const struct code_file *file = catalog_by_position(catalog, call);
		const char *source = NULL;
		uint32_t line;

		if (file)
			source = catalog->ops->source(catalog, file, call - file->position, &line);
		if (source)
			trace_writer_call_site(pipeline->writer, edge, source, line);
	}
}
