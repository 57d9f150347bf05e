#include "record/roster.h"

#include <errno.h>

#include "base/memory.h"
#include "base/string.h"
#include "hook/returns.h"
#include "module/module.h"
#include "symbols/qualified.h"
#include "symbols/table.h"

static struct roster_file *_Atomic newest;
static char *wanted_patterns, *excluded_patterns;
static size_t wanted;

static size_t file_size(size_t functions)
{
	return sizeof(struct roster_file) + functions * sizeof(struct roster_function);
}

static bool replace_string(char **copy, const char *text)
{
	if (*copy)
		memory_free(*copy, string_length(*copy) + 1);
	*copy = text ? memory_alloc(string_length(text) + 1) : NULL;
	if (*copy)
		bytes_copy(*copy, text, string_length(text));
	return *copy || !text;
}

int roster_reset(const char *pattern, const char *exclude)
{
	while (newest) {
		struct roster_file *file = newest;

		newest = file->next;
		memory_free(file->names, file->names_size);
		memory_free(file, file_size(file->count));
	}
	wanted = 0;
	if (!replace_string(&wanted_patterns, pattern) ||
	    !replace_string(&excluded_patterns, exclude))
		return -ENOMEM;
	return 0;
}

size_t roster_wanted(void)
{
	return wanted;
}

/* Of a function's aliases, one that the pattern names is taken. */
static void name_functions(struct roster_file *file, const struct site_table *table,
                           const struct symbols *symbols)
{
	struct symbol symbol;

	for (size_t cursor = 0; symbols_next(symbols, &cursor, &symbol);) {
		uintptr_t end = symbol.address + symbol.size;
		const struct site *site = symbol.size ? site_before(table, end - 1) : NULL;
		struct roster_function *function;

		if (!site || site_address(site) < symbol.address)
			continue;
		function = &file->functions[site - table->sites];
		if (function->symbol &&
		    !(wanted_patterns && symbol_matches(wanted_patterns, symbol.name, file->path)))
			continue;
		function->symbol = symbol.name;
		function->size = (uint32_t)(end - site_address(site));
	}
}

static enum site_plan plan_site(const struct site *site, const char *symbol, const char *path)
{
	if ((wanted_patterns && !symbol_matches(wanted_patterns, symbol, path)) ||
	    (excluded_patterns && symbol_matches(excluded_patterns, symbol, path)))
		return site->needs_return_address ? PLAN_UNSEEN : PLAN_SKIP;
	wanted++;
	return site->needs_return_address ? PLAN_UNTIMED : PLAN_TIMED;
}

/* The file on disk may be overwritten before a snapshot, and to read it then could fault. */
static void keep_names(struct roster_file *file)
{
	struct roster_function *end = file->functions + file->count;
	char *next;

	for (struct roster_function *function = file->functions; function < end; function++)
		file->names_size += function->symbol ? string_length(function->symbol) + 1 : 0;
	next = file->names = memory_alloc(file->names_size);
	for (struct roster_function *function = file->functions; function < end; function++) {
		const char *symbol = function->symbol;

		function->symbol = symbol ? next : NULL;
		if (symbol && next) {
			size_t size = string_length(symbol) + 1;

			bytes_copy(next, symbol, size);
			next += size;
		}
	}
}

static void plan_functions(struct roster_file *file, struct module *module)
{
	struct site_table *table = site_table_get(module);
	struct symbols symbols;

	returns_examine(table);
	if (!symbols_open(module, &symbols))
		name_functions(file, table, &symbols);
	for_each_site(site, table) {
		struct roster_function *function = &file->functions[site - table->sites];

		function->offset = (uint32_t)(site_address(site) - module->start);
		function->plan = (uint8_t)plan_site(site, function->symbol ?: "", file->path);
		if (function->plan == PLAN_SKIP)
			function->symbol = NULL;
	}
	keep_names(file);
	symbols_close(&symbols);
}

static struct roster_file *add_file(struct module *module, const struct session_request *request)
{
	struct roster_file *last = newest, *file;
	uint32_t first = last ? last->first_function + last->count : 1;

	file = request->total < EVENT_MAX_ID - first ? memory_alloc(file_size(request->total))
	                                             : NULL;
	if (!file)
		return NULL;
	file->next = last;
	file->id = last ? last->id + 1 : 1;
	file->first_function = first;
	file->count = request->total;
	file->position = last ? last->position + last->size : POSITION_FIRST_FILE;
	file->file_start = request->file_start;
	file->size = request->size;
	file->build_id_size = request->build_id_size;
	bytes_copy(file->build_id, request->build_id, request->build_id_size);
	string_copy(file->path, sizeof(file->path), request->path);
	plan_functions(file, module);
	newest = file;
	return file;
}

/* Without a build id, a file that is loaded again may have been replaced. */
static struct roster_file *find_file(const struct session_request *request)
{
	if (!request->build_id_size)
		return request->first ? newest : NULL;
	for (struct roster_file *file = newest; file; file = file->next)
		if (file->count == request->total && string_equal(file->path, request->path) &&
		    bytes_equal(file->build_id, request->build_id, request->build_id_size))
			return file;
	return NULL;
}

void roster_answer(struct module *module, struct session_request *request)
{
	const struct roster_file *file = NULL;

	bytes_fill(request->sites, 0, sizeof(request->sites));
	request->position = 0;
	if (request->kind == REQUEST_FUNCTIONS)
		file = find_file(request) ?: add_file(module, request);
	if (!file || file->count != request->total)
		return;
	for (uint32_t i = 0; i < request->count; i++)
		request->sites[i] = (uint32_t)file->functions[request->first + i].plan
		                            << EVENT_ID_BITS |
		                    (file->first_function + request->first + i);
	request->position = file->position;
}

const struct roster_file *roster_by_function(uint32_t function)
{
	const struct roster_file *file = newest;

	while (file && function - file->first_function >= file->count)
		file = file->next;
	return file;
}

static const struct roster_file *file_at(uint64_t position)
{
	const struct roster_file *file = newest;

	while (file && position - file->position >= file->size)
		file = file->next;
	return file;
}

uint32_t roster_function_at(uint64_t position)
{
	const struct roster_file *file = file_at(position);
	const struct roster_function *function;
	uint32_t low = 0, high = file ? file->count : 0;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (file->functions[middle].offset <= position - file->position)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return 0;
	function = &file->functions[low - 1];
	if (function->plan != PLAN_TIMED ||
	    position - file->position - function->offset >= function->size)
		return 0;
	return file->first_function + low - 1;
}
