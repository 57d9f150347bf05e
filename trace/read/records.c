/*
 * From records to the structs that readers see. A thing exists from its first mention, under a
 * stand-in name, and each record of it adds what it knows.
 */
#include <string.h>

#include "trace/read/file.h"
#include "trace/read/name.h"

#define BLOCK_SIZE (64U << 10)
#define UNKNOWN_NAME "<unknown>"
#define UNKNOWN_ID (TRACE_MAX_ID + 1)
/* What a definition takes in tables that may just have doubled. */
#define TABLE_COST (4 * sizeof(struct trace_map_entry) + 2 * sizeof(void *))
#define DENSE_IDS 4096 /* always have a place in a table */
#define MAX_TEXTS 9    /* in a record */

union record {
	struct trace_run run;
	struct trace_module_def module;
	struct trace_function_def function;
	struct trace_edge_def edge;
	struct trace_process_def process;
	struct trace_thread_def thread;
	struct trace_tracepoint_def tracepoint;
	struct trace_field_def field;
	struct trace_enumerator_def enumerator;
	struct trace_note_def note;
	struct trace_outer_def outer;
	struct trace_segment_def segment;
};

/* Zeroed, and freed with the file. */
static void *allocate(struct trace_file *file, size_t size)
{
	size = align_up(size, sizeof(void *));
	if (size > file->block_room) {
		array_push(&file->blocks, xcalloc(1, BLOCK_SIZE));
		file->block_room = BLOCK_SIZE;
		file->spent += BLOCK_SIZE;
	}
	file->block_room -= size;
	return (char *)*array_last(&file->blocks) + file->block_room;
}

static void set_text(struct trace_file *file, const char **member, const char *text)
{
	size_t size = text ? strnlen(text, TRACE_MAX_TEXT) : 0;

	if (size)
		*member = memcpy(allocate(file, size + 1), text, size);
}

static void set_number(uint32_t *member, uint32_t number)
{
	if (number)
		*member = number;
}

/* Source files have many functions and calls each, so their names are shared. */
static void set_file_name(struct trace_file *file, const char **member, const char *text)
{
	const char *known;
	uint32_t hash;

	if (!text || !*text)
		return;
	hash = trace_crc(&file->crc, text, strlen(text));
	known = (const char *)trace_map_get(&file->file_names, hash);
	if (known && !strcmp(known, text)) {
		*member = known;
		return;
	}
	set_text(file, member, text);
	trace_map_put(&file->file_names, hash, (uintptr_t)*member);
	file->spent += TABLE_COST;
}

void *definition_find(const struct trace_file *file, enum trace_record type, uint64_t id)
{
	if (id < file->by_id[type].count && file->by_id[type].items[id])
		return file->by_id[type].items[id];
	if (id > UNKNOWN_ID)
		return NULL;
	return (void *)trace_map_get(&file->by_sparse_id, (uint64_t)type << 32 | id);
}

/* There are @count of its type so far. */
static void *create(struct trace_file *file, enum trace_record type, uint32_t id, size_t count,
                    size_t size)
{
	void *definition = allocate(file, size);

	if (id < 4 * count + DENSE_IDS)
		*array_at(&file->by_id[type], id) = definition;
	else
		trace_map_put(&file->by_sparse_id, (uint64_t)type << 32 | id,
		              (uintptr_t)definition);
	file->spent += TABLE_COST;
	return definition;
}

/* The definition with this id. If there is none, it is made from the initializers that follow. */
#define mention(file, type, id, array, ...)                                              \
	({                                                                               \
		__auto_type all_ = &(file)->trace.array;                                 \
		uint32_t id_ = min(id, UNKNOWN_ID);                                      \
		__typeof__(*all_->items) found_ = definition_find(file, type, id_);      \
		if (!found_) {                                                           \
			found_ = create(file, type, id_, all_->count, sizeof(*found_));  \
			*found_ = (__typeof__(*found_)){ .index = (uint32_t)all_->count, \
				                         __VA_ARGS__ };                  \
			array_push(all_, found_);                                        \
		}                                                                        \
		found_;                                                                  \
	})

static struct trace_module *module_of(struct trace_file *file, uint32_t id)
{
	return mention(file, TRACE_RECORD_MODULE, id, modules, .name = "", .path = "",
	               .build_id = "");
}

static struct trace_function *function_of(struct trace_file *file, uint32_t id, uint32_t module)
{
	return mention(file, TRACE_RECORD_FUNCTION, id, functions, .id = id, .name = UNKNOWN_NAME,
	               .symbol = "", .file = "", .module = module_of(file, module));
}

static struct trace_edge *edge_of(struct trace_file *file, uint32_t id, uint32_t function)
{
	return mention(file, TRACE_RECORD_EDGE, id, edges, .file = "",
	               .function = function_of(file, function, UNKNOWN_ID));
}

static struct trace_process *process_of(struct trace_file *file, uint32_t id)
{
	return mention(file, TRACE_RECORD_PROCESS, id, processes, .name = "", .command = "");
}

static struct trace_thread *thread_of(struct trace_file *file, uint32_t id, uint32_t process)
{
	return mention(file, TRACE_RECORD_THREAD, id, threads, .name = "",
	               .process = process_of(file, process));
}

static struct trace_tracepoint *tracepoint_of(struct trace_file *file, uint32_t id, uint32_t module)
{
	return mention(file, TRACE_RECORD_TRACEPOINT, id, tracepoints, .provider = "",
	               .name = UNKNOWN_NAME, .module = module_of(file, module));
}

static void add_run(struct trace_file *file, const struct trace_run *run)
{
	const struct trace_schema *schema = &trace_schemas[TRACE_RECORD_RUN];
	static const uint64_t zero;

	for (size_t i = 0; i < schema->count; i++) {
		struct trace_attribute attribute = schema->attributes[i];
		const void *from = (const char *)run + attribute.offset;
		void *to = (char *)&file->trace.run + attribute.offset;

		if (!attribute.width)
			set_text(file, to, *(const char *const *)from);
		else if (memcmp(from, &zero, attribute.width) != 0)
			memcpy(to, from, attribute.width);
	}
}

static void add_module(struct trace_file *file, const struct trace_module_def *def)
{
	struct trace_module *module = module_of(file, def->id);

	set_text(file, &module->path, def->path);
	set_text(file, &module->build_id, def->build_id);
	module->name = basename(module->path);
}

static void add_alias(struct trace_file *file, struct trace_function *function, const char *symbol)
{
	struct alias *alias = allocate(file, sizeof(*alias));

	set_text(file, &alias->symbol, symbol);
	alias->next = function->aliases;
	function->aliases = alias;
}

static void add_function(struct trace_file *file, const struct trace_function_def *def)
{
	struct trace_function *function = function_of(file, def->id, def->module);
	bool first = !*function->symbol;

	if (def->module || (first && def->symbol))
		function->module = module_of(file, def->module);
	set_text(file, &function->symbol, def->symbol);
	set_file_name(file, &function->file, def->file);
	set_number(&function->line, def->line);
	if (def->address)
		function->address = def->address;
	if (def->alias && *def->alias)
		add_alias(file, function, def->alias);
	if (def->name || (first && def->symbol)) {
		char *name = def->name ? xstrdup(def->name) : symbol_display_name(def->symbol);

		if (*name && !strcmp(name, function->symbol))
			function->name = function->symbol;
		else
			set_text(file, &function->name, name);
		free(name);
	}
}

static void add_edge(struct trace_file *file, const struct trace_edge_def *def)
{
	struct trace_edge *edge = edge_of(file, def->id, def->function);

	set_file_name(file, &edge->file, def->file);
	set_number(&edge->line, def->line);
}

static void add_process(struct trace_file *file, const struct trace_process_def *def)
{
	struct trace_process *process = process_of(file, def->id);

	set_number(&process->pid, def->pid);
	set_number(&process->parent_pid, def->parent_pid);
	set_text(file, &process->name, def->name);
	set_text(file, &process->command, def->command);
}

static void add_thread(struct trace_file *file, const struct trace_thread_def *def)
{
	struct trace_thread *thread = thread_of(file, def->id, def->process);

	if (def->process)
		thread->process = process_of(file, def->process);
	set_number(&thread->tid, def->tid);
	set_text(file, &thread->name, def->name);
}

static void add_tracepoint(struct trace_file *file, const struct trace_tracepoint_def *def)
{
	struct trace_tracepoint *point = tracepoint_of(file, def->id, def->module);

	if (def->module || def->name)
		point->module = module_of(file, def->module);
	set_text(file, &point->provider, def->provider);
	set_text(file, &point->name, def->name);
}

static struct trace_field *field_at(struct trace_file *file, struct trace_fields **link,
                                    uint32_t position)
{
	struct trace_fields *fields = *link;

	if (!fields || position >= fields->room) {
		uint32_t room = 2 * position + 1;

		fields = allocate(file, sizeof(*fields) + room * sizeof(fields->items[0]));
		if (*link)
			memcpy(fields, *link,
			       sizeof(*fields) + (*link)->count * sizeof(fields->items[0]));
		fields->room = room;
		*link = fields;
	}
	for (; fields->count <= position; fields->count++)
		fields->items[fields->count].name = "";
	return &fields->items[position];
}

static void add_field(struct trace_file *file, const struct trace_field_def *def)
{
	struct trace_fields **link;
	struct trace_field *field;

	if (def->payload >= TRACE_PAYLOAD_KINDS || def->position >= TRACE_MAX_FIELDS)
		return;
	if (def->payload == TRACE_PAYLOAD_TRACEPOINT)
		link = &tracepoint_of(file, def->owner, UNKNOWN_ID)->fields;
	else
		link = &function_of(file, def->owner, UNKNOWN_ID)->fields[def->payload];
	field = field_at(file, link, def->position);
	set_text(file, &field->name, def->name);
	set_number(&field->type, def->type);
	set_number(&field->size, def->size);
	set_number(&field->enumeration, def->enumeration);
	set_number(&field->whole, def->whole);
	set_number(&field->argument, def->argument);
	set_number(&field->late, def->late);
}

static uint64_t enumerator_hash(uint32_t enumeration, uint64_t value)
{
	return value + enumeration * UINT64_C(0x9e3779b97f4a7c15);
}

const char *enumerator_name(const struct trace_file *file, uint32_t enumeration, uint64_t value)
{
	const struct enumerator *found =
		(void *)trace_map_get(&file->enumerators, enumerator_hash(enumeration, value));

	return found && found->enumeration == enumeration ? found->name : NULL;
}

/* Of several names for one value, the first stays. */
static void add_enumerator(struct trace_file *file, const struct trace_enumerator_def *def)
{
	struct enumerator *enumerator;

	if (enumerator_name(file, def->enumeration, def->value))
		return;
	enumerator = allocate(file, sizeof(*enumerator));
	enumerator->enumeration = def->enumeration;
	set_text(file, &enumerator->name, def->name);
	trace_map_put(&file->enumerators, enumerator_hash(def->enumeration, def->value),
	              (uintptr_t)enumerator);
	file->spent += TABLE_COST;
}

static void add_note(struct trace_file *file, const struct trace_note_def *def)
{
	struct trace_note note = { .kind = TRACE_NOTE_MISSING, .ns = def->ns, .text = "" };

	if (def->kind <= TRACE_NOTE_OVERWRITTEN)
		note.kind = def->kind;
	if (file->trace.version == 1 && version1_is_overwritten(def))
		note.kind = TRACE_NOTE_OVERWRITTEN;
	if (note.kind == TRACE_NOTE_DROPPED)
		function_of(file, def->subject, UNKNOWN_ID)->dropped = true;
	file->trace.overwritten |= note.kind == TRACE_NOTE_OVERWRITTEN;
	if (note.kind == TRACE_NOTE_DROPPED || note.kind == TRACE_NOTE_UNTIMED)
		note.function = function_of(file, def->subject, UNKNOWN_ID);
	else if (note.kind == TRACE_NOTE_UNTRACED)
		note.pid = def->subject;
	set_text(file, &note.text, def->text);
	array_push(&file->trace.notes, note);
	file->spent += 2 * sizeof(note);
}

static void add_outer(struct trace_file *file, const struct trace_outer_def *def)
{
	struct outer_call call = { def->anchor, def->position,
		                   edge_of(file, def->edge, UNKNOWN_ID) };

	array_push(&file->outer_calls, call);
	file->spent += 2 * sizeof(call);
}

static void add_segment(struct trace_file *file, const struct trace_segment_def *def)
{
	trace_map_put(&file->segments, def->stack, (uintptr_t)def->below + 1);
	file->spent += TABLE_COST;
}

void records_add(struct trace_file *file, uint64_t type, const void *definition)
{
	const union record *record = definition;

	switch (type) {
	case TRACE_RECORD_RUN:
		return add_run(file, &record->run);
	case TRACE_RECORD_MODULE:
		return add_module(file, &record->module);
	case TRACE_RECORD_FUNCTION:
		return add_function(file, &record->function);
	case TRACE_RECORD_EDGE:
		return add_edge(file, &record->edge);
	case TRACE_RECORD_PROCESS:
		return add_process(file, &record->process);
	case TRACE_RECORD_THREAD:
		return add_thread(file, &record->thread);
	case TRACE_RECORD_TRACEPOINT:
		return add_tracepoint(file, &record->tracepoint);
	case TRACE_RECORD_FIELD:
		return add_field(file, &record->field);
	case TRACE_RECORD_ENUMERATOR:
		return add_enumerator(file, &record->enumerator);
	case TRACE_RECORD_NOTE:
		return add_note(file, &record->note);
	case TRACE_RECORD_OUTER:
		return add_outer(file, &record->outer);
	case TRACE_RECORD_SEGMENT:
		return add_segment(file, &record->segment);
	default:
		return;
	}
}

/* Skips attributes that this version does not know. Returns how many of @texts were allocated. */
static size_t parse_record(struct cursor *cursor, const struct trace_schema *schema,
                           union record *record, char *texts[MAX_TEXTS])
{
	size_t count = 0;

	for (uint64_t key; (key = cursor_varint(cursor));) {
		struct cursor text = key & 1 ? cursor_bytes(cursor) : (struct cursor){ 0 };
		uint64_t number = key & 1 ? 0 : cursor_varint(cursor);
		const struct trace_attribute *attribute;
		void *member;

		if (key / 2 - 1 >= schema->count)
			continue;
		attribute = &schema->attributes[key / 2 - 1];
		member = (char *)record + attribute->offset;
		if (attribute->width) {
			memcpy(member, &number, attribute->width);
		} else if (text.at && count < MAX_TEXTS) {
			texts[count] = xstrndup((const char *)text.at,
			                        min(cursor_left(&text), (size_t)TRACE_MAX_TEXT));
			*(char **)member = texts[count++];
		}
	}
	return count;
}

bool records_parse(struct trace_file *file, struct cursor records)
{
	while (cursor_left(&records) && file->spent <= TRACE_MEMORY_LIMIT) {
		uint64_t type = cursor_varint(&records);
		char *texts[MAX_TEXTS];
		union record record;
		size_t count;

		memset(&record, 0, sizeof(record));
		count = parse_record(&records, &trace_schemas[type < TRACE_RECORD_TYPES ? type : 0],
		                     &record, texts);
		if (!records.bad)
			records_add(file, type, &record);
		while (count)
			free(texts[--count]);
	}
	return !records.bad;
}

void records_lost(struct trace_file *file)
{
	file->unknown_edge = edge_of(file, UNKNOWN_ID, UNKNOWN_ID);
	file->unknown_thread = thread_of(file, UNKNOWN_ID, UNKNOWN_ID);
	file->unknown_tracepoint = tracepoint_of(file, UNKNOWN_ID, UNKNOWN_ID);
}

static int compare_outer_calls(const void *left, const void *right)
{
	const struct outer_call *a = left, *b = right;

	if (a->anchor != b->anchor)
		return a->anchor < b->anchor ? -1 : 1;
	return (a->position > b->position) - (a->position < b->position);
}

static void find_children(struct trace *trace)
{
	struct trace_map pids = { 0 };

	array_for_each(process, &trace->processes)
		trace_map_put(&pids, (*process)->pid, 1);
	array_for_each(process, &trace->processes)
		(*process)->forked =
			(*process)->parent_pid && trace_map_get(&pids, (*process)->parent_pid);
	trace_map_free(&pids);
}

void records_finish(struct trace_file *file)
{
	find_children(&file->trace);
	array_sort(&file->outer_calls, compare_outer_calls);
	if (file->trace.version == 1)
		version1_finish(file);
}

size_t outer_calls_at(const struct trace_file *file, uint64_t anchor,
                      const struct outer_call **calls)
{
	const struct outer_call *all = file->outer_calls.items;
	size_t total = file->outer_calls.count, low = 0, high = total, count = 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (all[middle].anchor < anchor)
			low = middle + 1;
		else
			high = middle;
	}
	while (low + count < total && all[low + count].anchor == anchor &&
	       all[low + count].position == count)
		count++;
	*calls = count ? all + low : NULL;
	return count;
}

void records_free(struct trace_file *file)
{
	struct trace *trace = &file->trace;

	array_for_each(block, &file->blocks)
		free(*block);
	array_free(&file->blocks);
	for (size_t type = 0; type < ARRAY_SIZE(file->by_id); type++)
		array_free(&file->by_id[type]);
	trace_map_free(&file->by_sparse_id);
	trace_map_free(&file->file_names);
	trace_map_free(&file->enumerators);
	trace_map_free(&file->segments);
	array_free(&file->outer_calls);
	array_free(&trace->modules);
	array_free(&trace->functions);
	array_free(&trace->edges);
	array_free(&trace->processes);
	array_free(&trace->threads);
	array_free(&trace->tracepoints);
	array_free(&trace->notes);
}
