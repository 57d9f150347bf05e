#include "record/own_plan.h"

#include <errno.h>
#include <fcntl.h>

#include "base/memory.h"
#include "base/string.h"
#include "base/sys.h"
#include "common/item.h"
#include "hook/returns.h"
#include "module/module.h"
#include "symbols/qualified.h"
#include "symbols/table.h"

/* Stand in a site's plan while the symbols are gone through. */
#define NAMED 1U
#define CHOSEN 2U
#define EXCLUDED 4U

struct site_symbol {
	struct site_symbol *alias;
	uint32_t end; /* of the function, from the start of the module */
	char name[];
};

/* The file on disk may be overwritten before a snapshot, so the names are copied. */
struct site_symbols {
	size_t size, used;
	struct site_symbol *by_site[];
};

static const char *chosen, *excluded, *tracepoints;

static const struct site_symbol *symbol_of(const struct code_file *file, uint32_t index)
{
	return file->symbols ? file->symbols->by_site[index] : NULL;
}

static unsigned define(struct catalog *catalog, const struct code_file *file, uint32_t index,
                       struct trace_function_def *def, struct trace_writer *writer)
{
	const struct site_symbol *symbol = symbol_of(file, index);

	(void)catalog;
	def->symbol = symbol ? symbol->name : def->symbol;
	trace_writer_function(writer, def);
	while (symbol && (symbol = symbol->alias))
		trace_writer_function(writer, &(struct trace_function_def){
						      .id = def->id, .alias = symbol->name });
	return 0;
}

static bool holds(struct catalog *catalog, const struct code_file *file, uint32_t index,
                  uint64_t offset)
{
	(void)catalog;
	return symbol_of(file, index) && offset < symbol_of(file, index)->end;
}

static const struct catalog_ops ops = {
	memory_alloc, memory_free, define, holds, NULL, NULL, NULL
};

struct catalog own_catalog = { .ops = &ops };

static bool keep_pattern(const char **copy, const char *text)
{
	*copy = text ? catalog_keep(&own_catalog, text, string_length(text) + 1) : NULL;
	return *copy || !text;
}

int own_plan_reset(const struct latent_record_opts *opts)
{
	for (size_t i = 0; i < own_catalog.files.count; i++) {
		struct site_symbols *symbols = own_catalog.files.items[i]->symbols;

		if (symbols)
			memory_free(symbols, symbols->size);
	}
	catalog_free(&own_catalog);
	if (!keep_pattern(&chosen, opts->pattern) || !keep_pattern(&excluded, opts->exclude) ||
	    !keep_pattern(&tracepoints, opts->tracepoints))
		return -ENOMEM;
	return 0;
}

/* The next symbol of a function that has a site, and that site's number. */
static bool next_symbol(const struct symbols *symbols, const struct site_table *table,
                        size_t *cursor, struct symbol *symbol, size_t *index)
{
	while (symbols_next(symbols, cursor, symbol)) {
		const struct site *site =
			symbol->size ? site_before(table, symbol->address + symbol->size - 1)
				     : NULL;

		if (site && site_address(site) >= symbol->address) {
			*index = (size_t)(site - table->sites);
			return true;
		}
	}
	return false;
}

static uint8_t judge(const char *symbol, const char *path)
{
	return NAMED | (!chosen || symbol_matches(chosen, symbol, path) ? CHOSEN : 0) |
	       (excluded && symbol_matches(excluded, symbol, path) ? EXCLUDED : 0);
}

static enum site_plan plan_site(const struct site *site, unsigned verdict)
{
	if (!(verdict & CHOSEN) || verdict & EXCLUDED)
		return site->needs_return_address ? PLAN_UNSEEN : PLAN_SKIP;
	own_catalog.wanted++;
	return site->needs_return_address ? PLAN_UNTIMED : PLAN_TIMED;
}

static size_t symbol_size(const char *name)
{
	return align_up(sizeof(struct site_symbol) + string_length(name) + 1, sizeof(void *));
}

/* Of a function's names, one that the pattern matches comes first. */
static void keep_symbol(struct code_file *file, size_t index, const char *name, uint32_t end)
{
	struct site_symbols *symbols = file->symbols;
	struct site_symbol *symbol = (void *)((char *)symbols + symbols->used);
	struct site_symbol **link = &symbols->by_site[index];

	if (symbol_size(name) > symbols->size - symbols->used)
		return;
	symbols->used += symbol_size(name);
	if (*link && !(chosen && symbol_matches(chosen, name, file->path)))
		link = &(*link)->alias;
	symbol->alias = *link;
	symbol->end = end;
	bytes_copy(symbol->name, name, string_length(name));
	*link = symbol;
}

/* A core dump does without them: `latent recover` reads the file. */
static struct site_symbols *make_symbols(size_t sites, size_t room)
{
	size_t used = sizeof(struct site_symbols) + sites * sizeof(void *);
	struct site_symbols *symbols = memory_alloc(used + room);

	if (symbols) {
		*symbols = (struct site_symbols){ used + room, used };
		sys(madvise, symbols, symbols->size, MADV_DONTDUMP);
	}
	return symbols;
}

static void plan_functions(struct code_file *file, struct module *module)
{
	struct site_table *table = site_table_get(module);
	struct symbols symbols;
	struct symbol symbol;
	size_t room = 0, index;
	bool named = !symbols_open(module, &symbols);

	returns_examine(table);
	for (size_t at = 0; named && next_symbol(&symbols, table, &at, &symbol, &index);) {
		file->plans[index] |= judge(symbol.name, file->path);
		room += symbol_size(symbol.name);
	}
	for_each_site(site, table) {
		uint8_t *plan = &file->plans[file->planned];

		*plan = (uint8_t)plan_site(site, *plan ?: judge("", file->path));
		file->offsets[file->planned++] = (uint32_t)(site_address(site) - module->start);
	}
	file->symbols = named ? make_symbols(file->count, room) : NULL;
	for (size_t at = 0; file->symbols && next_symbol(&symbols, table, &at, &symbol, &index);)
		if (file->plans[index] != PLAN_SKIP)
			keep_symbol(file, index, symbol.name,
			            (uint32_t)(symbol.address + symbol.size - module->start));
	symbols_close(&symbols);
}

static const struct code_file *find_file(struct module *module, struct session_request *request)
{
	struct code_file wanted = code_file_asked(request), *file;
	struct stat status;

	if (!wanted.build_id_size && !sys(newfstatat, AT_FDCWD, wanted.path, &status, 0))
		wanted.stamp = file_stamp(&status);
	file = catalog_find(&own_catalog, &wanted);
	if (!file && (file = catalog_prepare(&own_catalog, &wanted))) {
		plan_functions(file, module);
		catalog_add(&own_catalog, file);
	}
	return file;
}

static void answer_functions(struct module *module, struct session_request *request)
{
	const struct code_file *file = find_file(module, request);

	for (uint32_t i = 0, index = request->first; i < request->count; i++, index++)
		request->sites[i] = file ? (uint32_t)file->plans[index] << EVENT_ID_BITS |
		                                    (file->first_function + index)
		                         : 0;
	request->position = file ? file->position : 0;
}

/* An answer is smaller than its item, so it overwrites only those that are done with. */
static void answer_tracepoints(struct session_request *request)
{
	const char *items = (const char *)request->sites, *end = items + request->count;
	uint32_t *answer = request->sites;

	for (const struct latent_item *item = item_next(items, end, NULL), *next; item;
	     item = next) {
		bool wanted = !tracepoints ||
		              (*tracepoints &&
		               symbol_matches(tracepoints, item_name(item), request->path));

		next = item_next(items, end, item);
		*answer++ = wanted ? catalog_tracepoint(&own_catalog, item) : 0;
	}
}

void own_plan_answer(struct module *module, struct session_request *request)
{
	if (request->kind == REQUEST_FUNCTIONS)
		answer_functions(module, request);
	else
		answer_tracepoints(request);
}
