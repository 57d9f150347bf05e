/* pprof's profile.proto, gzipped: a sample for each path of the merged call tree. */
#include <zlib.h>

#include "cli/analysis/calltree.h"
#include "cli/base/units.h"
#include "cli/views/export/export.h"
#include "cli/views/export/proto.h"

#define GZIP_WINDOW (MAX_WBITS + 16)
#define GZIP_MEMORY 8
#define BATCH_SIZE 65536

/* Field numbers, by message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING_TABLE = 6,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DURATION_NANOS = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,

	VALUE_TYPE_TYPE = 1,
	VALUE_TYPE_UNIT = 2,

	SAMPLE_LOCATION_ID = 1,
	SAMPLE_VALUE = 2,

	MAPPING_ID = 1,
	MAPPING_FILENAME = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,

	LOCATION_ID = 1,
	LOCATION_MAPPING_ID = 2,
	LOCATION_LINE = 4,

	LINE_FUNCTION_ID = 1,
	LINE_LINE = 2,

	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_SYSTEM_NAME = 3,
	FUNCTION_FILENAME = 4,
	FUNCTION_START_LINE = 5,
};

struct pprof {
	const struct trace *trace;
	struct out *out;
	z_stream gzip;
	proto_buffer buffer;
	uint64_t strings;
	ARRAY(bool) mapped;  /* by module index */
	ARRAY(bool) located; /* by location id */
};

static void compress_buffer(struct pprof *pprof, int flush)
{
	z_stream *gzip = &pprof->gzip;
	uint8_t packed[BATCH_SIZE / 4];

	gzip->next_in = pprof->buffer.items;
	gzip->avail_in = (uInt)pprof->buffer.count;
	do {
		gzip->next_out = packed;
		gzip->avail_out = sizeof(packed);
		deflate(gzip, flush);
		out_bytes(pprof->out, packed, sizeof(packed) - gzip->avail_out);
	} while (!gzip->avail_out);
	pprof->buffer.count = 0;
}

/* Adds to the string table, so no message may be open. String 0 is the empty one. */
static uint64_t add_string(struct pprof *pprof, const char *text)
{
	if (!*text && pprof->strings)
		return 0;
	proto_text(&pprof->buffer, PROFILE_STRING_TABLE, text);
	return pprof->strings++;
}

static void add_value_type(struct pprof *pprof, uint32_t field, uint64_t type, uint64_t unit)
{
	size_t message = proto_begin(&pprof->buffer, field);

	proto_number(&pprof->buffer, VALUE_TYPE_TYPE, type);
	proto_number(&pprof->buffer, VALUE_TYPE_UNIT, unit);
	proto_end(&pprof->buffer, message);
}

static void add_header(struct pprof *pprof, const struct trace_range *range)
{
	const struct trace *trace = pprof->trace;
	uint64_t span = trace->last_ns - trace->first_ns, to = min(range->to_ns ?: span, span);
	uint64_t calls, wall, nanoseconds;
	proto_buffer *buffer = &pprof->buffer;

	add_string(pprof, "");
	calls = add_string(pprof, "calls");
	wall = add_string(pprof, "wall");
	nanoseconds = add_string(pprof, "nanoseconds");
	/* Always the same types, since pprof merges and compares only such profiles. */
	add_value_type(pprof, PROFILE_SAMPLE_TYPE, calls, add_string(pprof, "count"));
	add_value_type(pprof, PROFILE_SAMPLE_TYPE, add_string(pprof, "off_cpu"), nanoseconds);
	add_value_type(pprof, PROFILE_SAMPLE_TYPE, wall, nanoseconds);
	add_value_type(pprof, PROFILE_PERIOD_TYPE, wall, nanoseconds);
	proto_number(buffer, PROFILE_PERIOD, 1);
	proto_number(buffer, PROFILE_DEFAULT_SAMPLE_TYPE, wall);
	proto_number(buffer, PROFILE_DURATION_NANOS, to - min(range->from_ns, to));
	if (trace->run.start_unix_ns)
		proto_number(buffer, PROFILE_TIME_NANOS, trace->run.start_unix_ns + range->from_ns);
}

/* Frees @text. */
static void add_comment(struct pprof *pprof, char *text)
{
	proto_number(&pprof->buffer, PROFILE_COMMENT, add_string(pprof, text));
	free(text);
}

static void add_comments(struct pprof *pprof, const struct calltree *tree)
{
	const struct trace_run *run = &pprof->trace->run;

	if (*run->command)
		add_comment(pprof, xstrdup(run->command));
	if (*run->filters)
		add_comment(pprof, xasprintf("recorded with %s", run->filters));
	if (run->lost_events)
		add_comment(pprof,
		            xasprintf("%s events were lost", format_count(run->lost_events).text));
	if (tree->overhead_ns)
		add_comment(pprof, xasprintf("%s of recording overhead was taken out",
		                             format_time(tree->overhead_ns).text));
}

/* It claims to have its functions' names, so that pprof does not look for the file. */
static void add_mapping(struct pprof *pprof, const struct trace_module *module)
{
	bool *mapped = array_at(&pprof->mapped, module->index);
	uint64_t path, build_id;
	size_t message;

	if (*mapped)
		return;
	*mapped = true;
	path = add_string(pprof, module->path);
	build_id = add_string(pprof, module->build_id);
	message = proto_begin(&pprof->buffer, PROFILE_MAPPING);
	proto_number(&pprof->buffer, MAPPING_ID, module->index + 1);
	proto_number(&pprof->buffer, MAPPING_FILENAME, path);
	proto_number(&pprof->buffer, MAPPING_BUILD_ID, build_id);
	proto_number(&pprof->buffer, MAPPING_HAS_FUNCTIONS, true);
	proto_end(&pprof->buffer, message);
}

/* A function and its one location share an id. The tree's stand-ins wrap round to the lowest. */
static uint32_t location_id(uint32_t function)
{
	return function - CALLTREE_DEEPER + 1;
}

static void add_function(struct pprof *pprof, uint32_t id, const struct trace_function *function)
{
	/* pprof would "simplify" a name that equals its symbol, dropping what is in brackets. */
	bool mangled = strcmp(function->name, function->symbol) != 0;
	uint64_t name = add_string(pprof, function->name);
	uint64_t symbol = mangled ? add_string(pprof, function->symbol) : 0;
	uint64_t file = add_string(pprof, function->file);
	proto_buffer *buffer = &pprof->buffer;
	size_t message = proto_begin(buffer, PROFILE_FUNCTION);

	proto_number(buffer, FUNCTION_ID, id);
	proto_number(buffer, FUNCTION_NAME, name);
	proto_number(buffer, FUNCTION_SYSTEM_NAME, symbol);
	proto_number(buffer, FUNCTION_FILENAME, file);
	proto_number(buffer, FUNCTION_START_LINE, function->line);
	proto_end(buffer, message);
}

static void add_location(struct pprof *pprof, uint32_t index)
{
	const struct trace *trace = pprof->trace;
	const struct trace_function stand_in = {
		.name = calltree_name(trace, index),
		.symbol = "",
		.file = "",
	};
	const struct trace_function *function =
		index < trace->functions.count ? trace->functions.items[index] : &stand_in;
	proto_buffer *buffer = &pprof->buffer;
	uint32_t id = location_id(index);
	size_t message, line;

	if (*array_at(&pprof->located, id))
		return;
	pprof->located.items[id] = true;
	if (function->module)
		add_mapping(pprof, function->module);
	add_function(pprof, id, function);
	message = proto_begin(buffer, PROFILE_LOCATION);
	proto_number(buffer, LOCATION_ID, id);
	if (function->module)
		proto_number(buffer, LOCATION_MAPPING_ID, function->module->index + 1);
	line = proto_begin(buffer, LOCATION_LINE);
	proto_number(buffer, LINE_FUNCTION_ID, id);
	proto_number(buffer, LINE_LINE, function->line);
	proto_end(buffer, line);
	proto_end(buffer, message);
}

static void add_sample(proto_buffer *buffer, const struct calltree_node *nodes, uint32_t node)
{
	size_t message = proto_begin(buffer, PROFILE_SAMPLE);
	size_t list = proto_begin(buffer, SAMPLE_LOCATION_ID);

	for (uint32_t at = node; at != CALLTREE_ROOT; at = nodes[at].parent)
		proto_varint(buffer, location_id(nodes[at].function));
	proto_end(buffer, list);
	list = proto_begin(buffer, SAMPLE_VALUE);
	proto_varint(buffer, nodes[node].calls);
	proto_varint(buffer, nodes[node].off_cpu_ns);
	proto_varint(buffer, nodes[node].self_ns);
	proto_end(buffer, list);
	proto_end(buffer, message);
}

static void write_profile(struct export_job *job, const struct calltree *tree)
{
	struct pprof pprof = { .trace = job->trace, .out = job->out };
	uint32_t node = CALLTREE_ROOT, depth = 0;

	if (deflateInit2(&pprof.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY,
	                 Z_DEFAULT_STRATEGY) != Z_OK)
		die("out of memory");
	add_header(&pprof, &job->filter.range);
	add_comments(&pprof, tree);
	while ((node = calltree_next(tree, node, true, &depth))) {
		add_location(&pprof, tree->nodes.items[node].function);
		add_sample(&pprof.buffer, tree->nodes.items, node);
		if (pprof.buffer.count >= BATCH_SIZE)
			compress_buffer(&pprof, Z_NO_FLUSH);
	}
	compress_buffer(&pprof, Z_FINISH);
	deflateEnd(&pprof.gzip);
	array_free(&pprof.buffer);
	array_free(&pprof.mapped);
	array_free(&pprof.located);
}

int export_pprof(struct export_job *job)
{
	struct calltree tree;
	int failed = export_read_tree(job, &tree);

	if (!failed)
		write_profile(job, &tree);
	calltree_free(&tree);
	return failed;
}
