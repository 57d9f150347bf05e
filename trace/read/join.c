/*
 * Several traces as one. Each part keeps its definitions, but they get the indexes of the whole, so
 * a function or a thread that is in two parts has one row or one lane.
 */
#include <string.h>

#include "trace/read/file.h"

static uint64_t mix(uint64_t hash, uint64_t number)
{
	return (hash ^ number) * UINT64_C(0x100000001b3);
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
	while (*text)
		hash = mix(hash, (uint8_t)*text++);
	return mix(hash, 1 << 8);
}

/* Each gives what makes two definitions the same, or 0 if they are to stay apart. */

static uint64_t module_key(const struct trace_module *module)
{
	return mix_text(mix_text(1, module->build_id), module->path);
}

static uint64_t function_key(const struct trace_function *function)
{
	return mix(mix_text(module_key(function->module), function->symbol), function->address);
}

static uint64_t process_key(const struct trace_process *process)
{
	return mix_text(mix(1, process->pid), process->name);
}

static uint64_t thread_key(const struct trace_thread *thread)
{
	return mix(process_key(thread->process), thread->tid);
}

static uint64_t no_key(const void *definition)
{
	(void)definition;
	return 0;
}

/* Two definitions of one part stay apart, as a program does from the one that it has exec'd. */
#define join_list(whole, part, list, key_of)                                                  \
	({                                                                                    \
		struct trace_map earlier = { 0 };                                             \
                                                                                              \
		array_for_each(item, &(whole)->list)                                          \
			if (key_of(*item))                                                    \
				trace_map_put(&earlier, key_of(*item), (*item)->index + 1);   \
		array_for_each(item, &(part)->list) {                                         \
			uintptr_t known = trace_map_take(&earlier, key_of(*item));            \
                                                                                              \
			(*item)->index = (uint32_t)(known ? known - 1 : (whole)->list.count); \
			if (!known)                                                           \
				array_push(&(whole)->list, *item);                            \
		}                                                                             \
		trace_map_free(&earlier);                                                     \
	})

static void join_run(struct trace_run *whole, const struct trace_run *part)
{
	whole->lost_events += part->lost_events;
	whole->too_deep += part->too_deep;
	whole->off_cpu |= part->off_cpu;
	whole->resolution_ns = max(whole->resolution_ns, part->resolution_ns);
	whole->filters = *whole->filters ? whole->filters : part->filters;
}

static uint64_t note_key(const struct trace_note *note)
{
	uint64_t key = mix(mix(1, note->kind), note->pid);

	return mix_text(mix(key, note->function ? note->function->index : 0), note->text);
}

/* Each snapshot repeats the notes of those before it. */
static void join_notes(struct trace *whole, const struct trace *part)
{
	struct trace_map earlier = { 0 };

	array_for_each(note, &whole->notes)
		trace_map_put(&earlier, note_key(note), 1);
	array_for_each(note, &part->notes)
		if (!trace_map_get(&earlier, note_key(note)))
			array_push(&whole->notes, *note);
	trace_map_free(&earlier);
}

static void join_part(struct trace_file *file, struct trace *part)
{
	struct trace *whole = &file->trace;

	join_list(whole, part, modules, module_key);
	join_list(whole, part, functions, function_key);
	join_list(whole, part, edges, no_key);
	join_list(whole, part, processes, process_key);
	join_list(whole, part, threads, thread_key);
	join_list(whole, part, tracepoints, no_key);
	array_for_each(function, &part->functions)
		whole->functions.items[(*function)->index]->dropped |= (*function)->dropped;
	join_notes(whole, part);
	if (part->last_ns)
		file_cover(file, &(struct trace_chunk_header){ .type = TRACE_CHUNK_EVENTS,
		                                               .first_ns = part->first_ns,
		                                               .last_ns = part->last_ns });
	whole->version = max(whole->version, part->version);
	whole->size += part->size;
	whole->overwritten |= part->overwritten;
	whole->cut |= part->cut;
	whole->damaged_chunks += part->damaged_chunks;
}

/* A decoder has tables by function, and counts ranges and handles from the first time. */
static void adapt_part(const struct trace *whole, struct trace *part, size_t number)
{
	part->functions.count = 0;
	array_for_each(function, &whole->functions)
		array_push(&part->functions, *function);
	part->first_ns = whole->first_ns;
	file_of(part)->other_parts = file_of(whole)->parts.count - 1;
	file_of(part)->part_number = number;
}

struct trace *trace_join(const char *name, const struct trace_part *parts, size_t count)
{
	struct trace_file *file = file_create(name);

	file->trace.run = parts[0].trace->run;
	for (size_t i = 0; i < count; i++) {
		array_push(&file->parts, parts[i]);
		join_part(file, parts[i].trace);
		if (i)
			join_run(&file->trace.run, &parts[i].trace->run);
	}
	for (size_t i = 0; i < count; i++)
		adapt_part(&file->trace, parts[i].trace, i);
	return &file->trace;
}

static int read_part(struct trace_file *file, const struct trace_part *part,
                     struct trace_filter filter, const struct trace_visitor *visitor)
{
	struct trace *whole = &file->trace, *trace = part->trace;
	int result;

	filter.counted_ns = part->counted_ns;
	trace->progress = whole->progress;
	whole->damaged_chunks -= trace->damaged_chunks;
	result = trace_read(trace, &filter, visitor);
	whole->damaged_chunks += trace->damaged_chunks;
	whole->was_filtered |= trace->was_filtered;
	whole->showed_nothing &= trace->showed_nothing;
	if (result)
		file_fail(file, "%s", trace->error);
	return result;
}

int join_read(struct trace_file *file, const struct trace_filter *given,
              const struct trace_visitor *visitor)
{
	struct trace_filter filter = given ? *given : (struct trace_filter){ 0 };
	size_t count = file->parts.count;
	int result = 0;

	file->trace.was_filtered = false;
	file->trace.showed_nothing = true;
	for (size_t i = 0; i < count && !result; i++)
		if (!filter.call.stack || (filter.call.stack - 1) % count == i)
			result = read_part(file, &file->parts.items[i], filter, visitor);
	return result;
}
