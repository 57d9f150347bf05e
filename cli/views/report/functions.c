#include "cli/views/report/functions.h"
#include "trace/read/name.h"

#include <inttypes.h>
#include <stdio.h>

#define CACHE_LINE 64

enum function_column {
	PID,
	TID,
	THREAD,
	NAME_DATUM,
	MODULE_DATUM,
	CALLS_DATUM,
	UNFINISHED,
	TOTAL,
	SELF,
	OVERHEAD,
	OFF_CPU,
	CALLS,
	MIN,
	MEAN,
	P50,
	P90,
	P99,
	MAX,
	UNTIMED,
	PARTIAL,
	NAME,
	SOURCE,
	SYMBOL,
	FILE_NAME,
	LINE,
	SITE_FILE,
	SITE_LINE,
	ALIASES,
	ADDRESS,
	OVERHEAD_DATUM,
	INHERITED,
	COMPLETE,
	MARKS,
	COLUMNS
};

/* Data starts with the name. A table ends with it, where its length disturbs nothing. */
static const struct column all_columns[COLUMNS] = {
	[PID] = { "pid", NULL, COLUMN_ID },
	[TID] = { "tid", "TID", COLUMN_ID },
	[THREAD] = { "thread", "Thread", COLUMN_TEXT },
	[NAME_DATUM] = { "name", NULL, COLUMN_NAME },
	[MODULE_DATUM] = { "module", NULL, COLUMN_TEXT },
	[CALLS_DATUM] = { "calls", NULL, COLUMN_COUNT },
	[UNFINISHED] = { "unfinished", NULL, COLUMN_COUNT },
	[TOTAL] = { "total_ns", "Total", COLUMN_TIME },
	[SELF] = { "self_ns", "Self", COLUMN_TIME },
	[OVERHEAD] = { NULL, "Overhead", COLUMN_TIME },
	[OFF_CPU] = { "off_cpu_ns", "Off CPU", COLUMN_TIME },
	[CALLS] = { NULL, "Calls", COLUMN_COUNT },
	[MIN] = { "min_ns", "Min", COLUMN_TIME },
	[MEAN] = { "mean_ns", NULL, COLUMN_TIME },
	[P50] = { "p50_ns", "p50", COLUMN_TIME },
	[P90] = { "p90_ns", NULL, COLUMN_TIME },
	[P99] = { "p99_ns", "p99", COLUMN_TIME },
	[MAX] = { "max_ns", "Max", COLUMN_TIME },
	[UNTIMED] = { "untimed", NULL, COLUMN_COUNT },
	[PARTIAL] = { "partial", NULL, COLUMN_COUNT },
	[NAME] = { NULL, "Function", COLUMN_NAME },
	[SOURCE] = { NULL, "Source", COLUMN_TEXT },
	[SYMBOL] = { "symbol", NULL, COLUMN_TEXT },
	[FILE_NAME] = { "file", NULL, COLUMN_TEXT },
	[LINE] = { "line", NULL, COLUMN_ID },
	[SITE_FILE] = { "call_file", NULL, COLUMN_TEXT },
	[SITE_LINE] = { "call_line", NULL, COLUMN_ID },
	[ADDRESS] = { "address", NULL, COLUMN_ID },
	[OVERHEAD_DATUM] = { "overhead_ns", NULL, COLUMN_TIME },
	[INHERITED] = { "inherited", NULL, COLUMN_FLAG },
	[COMPLETE] = { "complete", NULL, COLUMN_FLAG },
	[MARKS] = { "marks", NULL, COLUMN_TEXT },
	[ALIASES] = { "aliases", NULL, COLUMN_TEXT },
};

static const struct {
	const char *word;
	enum function_column column;
} sort_keys[] = {
	{ "total", TOTAL }, { "self", SELF }, { "calls", CALLS }, { "call", CALLS },
	{ "min", MIN },     { "mean", MEAN }, { "avg", MEAN },    { "p50", P50 },
	{ "p90", P90 },     { "p99", P99 },   { "max", MAX },     { "off-cpu", OFF_CPU },
	{ "name", NAME },   { "func", NAME },
};

const char *function_order_set(const struct option_spec *option, void *field, const char *text)
{
	struct function_order order = { 0 };

	(void)option;
	do {
		size_t length = strcspn(text, ","), i = 0;

		while (i < ARRAY_SIZE(sort_keys) && (strlen(sort_keys[i].word) != length ||
		                                     strncmp(text, sort_keys[i].word, length) != 0))
			i++;
		if (i == ARRAY_SIZE(sort_keys) || order.count == MAX_SORT_KEYS)
			return "total, self, calls, min, mean, p50, p90, p99, max, off-cpu or name";
		order.columns[order.count++] = (uint8_t)sort_keys[i].column;
		text += length;
	} while (*text++);
	*(struct function_order *)field = order;
	return NULL;
}

struct function_line {
	const struct profile_row *row;
	uint64_t thread, first; /* what decides most comparisons, kept at hand */
	uint64_t p50, p90, p99;
	bool namesake; /* another function has its name */
	bool twin;     /* and its origin too */
};

struct function_listing {
	const struct function_view *view;
	ARRAY(struct function_line) entries;
	char *text; /* of the latest cell */
};

static uint64_t number_of(const struct function_line *entry, enum function_column column)
{
	const struct profile_key *key = &entry->row->key;
	const struct call_stats *stats = &entry->row->stats;
	const struct histogram *durations = &stats->durations;

	switch (column) {
	case PID:
		return key->pid;
	case TID:
		return key->tid;
	case LINE:
		return key->line;
	case SITE_LINE:
		return key->site_line;
	case CALLS:
	case CALLS_DATUM:
		return stats->calls;
	case UNFINISHED:
		return stats->unfinished;
	case UNTIMED:
		return stats->untimed;
	case PARTIAL:
		return stats->partial;
	case TOTAL:
		return stats->total_ns;
	case SELF:
		return stats->self_ns;
	case OVERHEAD:
	case OVERHEAD_DATUM:
		return stats->overhead_ns;
	case ADDRESS:
		return profile_has_address(key) ? key->address : 0;
	case INHERITED:
		return key->inherited;
	case COMPLETE:
		return call_stats_is_complete(stats);
	case OFF_CPU:
		return stats->off_cpu_ns;
	case MIN:
		return durations->min;
	case MEAN:
		return call_stats_mean(stats);
	case P50:
		return entry->p50;
	case P90:
		return entry->p90;
	case P99:
		return entry->p99;
	case MAX:
		return durations->max;
	default:
		return 0;
	}
}

static void append(char **text, const char *before, const char *word)
{
	char *longer = xasprintf("%s%s%s", *text, before, word);

	free(*text);
	*text = longer;
}

/* What best tells a function from its namesakes. Only a source file comes with a line. */
static const char *origin_of(const struct profile_key *key)
{
	if (*key->file)
		return basename(key->file);
	return strcmp(key->symbol, key->name) ? key->symbol : key->module;
}

static char *name_with_origin(const struct function_line *entry)
{
	const struct profile_key *key = &entry->row->key;
	const char *origin = origin_of(key);
	char line[16] = "", address[24] = "";
	bool module;

	if (*key->file)
		snprintf(line, sizeof(line), ":%u", key->line);
	if (entry->twin && profile_has_address(key))
		snprintf(address, sizeof(address), "+0x%" PRIx64, key->address);
	module = entry->twin && origin != key->module;
	return xasprintf("%s (%s%s%s%s%s)", key->name, origin, line, module ? ", " : "",
	                 module ? key->module : "", address);
}

/* The name, with what tells it from its namesakes and what its figures lack. */
static char *describe(const struct function_line *entry)
{
	const struct call_stats *stats = &entry->row->stats;
	char *text = entry->namesake ? name_with_origin(entry) : xstrdup(entry->row->key.name);
	char *also = alias_mark(entry->row->key.aliases), *marks = call_stats_marks(stats);

	append(&text, "", also);
	free(also);
	if (entry->row->key.inherited)
		append(&text, " ", "[in forked children]");
	if (*marks)
		append(&text, " ", marks);
	free(marks);
	return text;
}

static const char *text_of(struct function_listing *listing, const struct function_line *entry,
                           enum function_column column)
{
	const struct profile_key *key = &entry->row->key;
	const char *file = listing->view->by_site ? key->site_file : key->file;
	uint32_t line = listing->view->by_site ? key->site_line : key->line;

	switch (column) {
	case THREAD:
		return key->thread_name;
	case NAME_DATUM:
		return listing->view->by_value ? key->symbol : key->name;
	case MODULE_DATUM:
		return key->module;
	case SYMBOL:
		return key->symbol;
	case ALIASES:
		return key->aliases;
	case FILE_NAME:
		return key->file;
	case SITE_FILE:
		return key->site_file;
	case NAME:
		return listing->text = describe(entry);
	case SOURCE:
		if (!*file)
			return "";
		return listing->text = xasprintf(
			       "%s:%u", listing->view->source ? file : basename(file), line);
	case MARKS:
		return listing->text = call_stats_marks(&entry->row->stats);
	case MIN:
	case MAX:
		return entry->row->stats.durations.count ? NULL : "-";
	case MEAN ... P99:
		return call_stats_has_typical(&entry->row->stats) ? NULL : "-";
	default:
		return NULL;
	}
}

/* Sorted entries visit the rows at random. A name is asked for once its row has arrived. */
static __attribute__((always_inline)) inline void
prefetch_after(const struct function_listing *listing, size_t row)
{
	const struct function_line *entry = &listing->entries.items[row];

	if (row + 2 >= listing->entries.count)
		return;
	for (size_t at = 0; at < sizeof(*entry->row); at += CACHE_LINE)
		__builtin_prefetch((const char *)entry[2].row + at);
	__builtin_prefetch(entry[1].row->key.name);
}

static struct sheet_cell cell_of(void *context, size_t row, size_t column)
{
	struct function_listing *listing = context;
	const struct function_line *entry = &listing->entries.items[row];

	if (column == TOTAL)
		prefetch_after(listing, row);
	free(listing->text);
	listing->text = NULL;
	return (struct sheet_cell){ .number = number_of(entry, (enum function_column)column),
		                    .text = text_of(listing, entry, (enum function_column)column) };
}

static int compare_by(const struct function_line *a, const struct function_line *b,
                      enum function_column column)
{
	uint64_t left = number_of(a, column), right = number_of(b, column);

	if (column == NAME)
		return strcmp(a->row->key.name, b->row->key.name);
	return (left < right) - (left > right);
}

static int compare_entries(const void *left, const void *right, void *context)
{
	const struct function_order *order = context;
	const struct function_line *a = left, *b = right;
	int result = 0;

	if (a->thread != b->thread)
		return a->thread < b->thread ? -1 : 1;
	if (a->first != b->first)
		return a->first > b->first ? -1 : 1;
	for (size_t i = order->columns[0] != NAME; !result && i < order->count; i++)
		result = compare_by(a, b, order->columns[i]);
	if (!result && order->columns[0] != TOTAL)
		result = compare_by(a, b, TOTAL);
	return result ?: (a->row > b->row) - (a->row < b->row);
}

static bool same_function(const struct profile_key *a, const struct profile_key *b)
{
	return a->address == b->address && !strcmp(a->module, b->module);
}

static int compare_origins(const void *left, const void *right)
{
	const struct profile_key *a = &((const struct function_line *)left)->row->key;
	const struct profile_key *b = &((const struct function_line *)right)->row->key;

	return strcmp(origin_of(a), origin_of(b)) ?: (a->line > b->line) - (a->line < b->line);
}

/* Static functions of one name in one module, say, or copies of one from a header. */
static void mark_twins(struct function_line *namesakes, size_t count)
{
	qsort(namesakes, count, sizeof(*namesakes), compare_origins);
	for (size_t first = 0, end = 0; first < count; first = end) {
		const struct profile_key *key = &namesakes[first].row->key;
		bool twin = false;

		while (end < count && !compare_origins(&namesakes[first], &namesakes[end]))
			twin |= !same_function(key, &namesakes[end++].row->key);
		for (size_t i = first; i < end; i++)
			namesakes[i].twin = twin;
	}
}

static void list_rows(struct function_listing *listing, const struct profile *profile)
{
	const struct profile_row *rows = profile->rows.items;

	for (size_t first = 0, end = 0; first < profile->rows.count; first = end) {
		bool namesake = false;

		while (end < profile->rows.count &&
		       !strcmp(rows[first].key.name, rows[end].key.name))
			namesake |= !same_function(&rows[first].key, &rows[end++].key);
		for (size_t i = first; i < end; i++) {
			const struct call_stats *stats = &rows[i].stats;

			array_push(
				&listing->entries,
				(struct function_line){
					.row = &rows[i],
					.thread = (uint64_t)rows[i].key.pid << 32 | rows[i].key.tid,
					.p50 = call_stats_percentile(stats, 50),
					.p90 = call_stats_percentile(stats, 90),
					.p99 = call_stats_percentile(stats, 99),
					.namesake = namesake,
				});
		}
		if (namesake)
			mark_twins(&listing->entries.items[first], end - first);
	}
}

struct function_label *functions_labels(const struct profile *profile)
{
	struct function_label *labels = xcalloc(profile->rows.count + 1, sizeof(*labels));
	struct function_listing listing = { .view = &(struct function_view){ .limit = 0 } };

	list_rows(&listing, profile);
	array_for_each(entry, &listing.entries) {
		char *name =
			entry->namesake ? name_with_origin(entry) : xstrdup(entry->row->key.name);
		char *whole = describe(entry);

		labels[entry->row - profile->rows.items] =
			(struct function_label){ name, xstrdup(whole + strlen(name)) };
		free(whole);
	}
	array_free(&listing.entries);
	return labels;
}

static void sort_and_limit(struct function_listing *listing)
{
	struct function_line *entries = listing->entries.items;
	struct function_order order = listing->view->order;
	size_t kept = 0, run = 0;

	if (!entries)
		return;
	if (!order.count)
		order.columns[order.count++] = TOTAL;
	array_for_each(entry, &listing->entries)
		entry->first = number_of(entry, order.columns[0]);
	qsort_r(entries, listing->entries.count, sizeof(*entries), compare_entries, &order);
	for (size_t i = 0; i < listing->entries.count; i++) {
		if (kept && compare_by(&entries[kept - 1], &entries[i], TID))
			run = 0;
		if (!listing->view->limit || run++ < listing->view->limit)
			entries[kept++] = entries[i];
	}
	listing->entries.count = kept;
}

static void hide_idle_columns(struct column *columns, const struct profile *profile)
{
	uint64_t self_ns = 0, overhead_ns = 0;
	bool waited = false;

	array_for_each(row, &profile->rows) {
		waited |= row->stats.off_cpu_ns != 0;
		self_ns += row->stats.self_ns;
		overhead_ns += row->stats.overhead_ns;
	}
	if (!waited)
		columns[OFF_CPU].title = NULL;
	if (!overhead_is_notable(overhead_ns, self_ns))
		columns[OVERHEAD].title = NULL;
}

static void keep_group_columns(struct column *columns, const char *title)
{
	static const enum function_column of_functions[] = {
		MODULE_DATUM, SOURCE, SYMBOL, FILE_NAME, LINE, ALIASES, ADDRESS, INHERITED,
	};

	for (size_t i = 0; i < ARRAY_SIZE(of_functions); i++)
		columns[of_functions[i]] = (struct column){ 0 };
	columns[NAME_DATUM].key = "value";
	columns[NAME] = (struct column){ NULL, title, COLUMN_TEXT };
}

void functions_write(struct page *page, struct profile *profile, const struct function_view *view)
{
	struct function_listing listing = { .view = view };
	struct column columns[COLUMNS];

	list_rows(&listing, profile);
	sort_and_limit(&listing);
	memcpy(columns, all_columns, sizeof(columns));
	hide_idle_columns(columns, profile);
	for (size_t i = MIN; view->brief && i <= MAX; i++)
		columns[i].title = NULL;
	if (!view->by_thread)
		columns[PID] = columns[TID] = columns[THREAD] = (struct column){ 0 };
	if (!view->by_site)
		columns[SITE_FILE].key = columns[SITE_LINE].key = NULL;
	if (view->by_site || !view->source)
		columns[SOURCE].title = view->by_site ? "Called at" : NULL;
	if (view->by_value)
		keep_group_columns(columns, view->by_value);
	for (size_t i = 0; i < view->order.count; i++) {
		if (view->order.columns[i] == MEAN)
			columns[MEAN].title = "Mean";
		if (view->order.columns[i] == P90)
			columns[P90].title = "p90";
	}
	page_sheet(page,
	           &(struct sheet){ columns, COLUMNS, listing.entries.count, cell_of, &listing });
	free(listing.text);
	array_free(&listing.entries);
}
