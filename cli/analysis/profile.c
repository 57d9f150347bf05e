#include "cli/analysis/profile.h"
#include "cli/base/worker.h"
#include "trace/read/name.h"

#include <endian.h>
#include <string.h>

/* Each reading thread has histograms of its own, so memory bounds how many there are. */
#define MAX_READERS 4

#define compare_numbers(a, b) (((a) > (b)) - ((a) < (b)))

/* Many strings are shared. */
static int compare_strings(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a, b);
}

/* Functions that agree in this much are the same one, if no trace has two of them. */
static int compare_names(const struct profile_key *a, const struct profile_key *b)
{
	return strcmp(a->name, b->name) ?: compare_strings(a->module, b->module) ?:
	       strcmp(a->symbol, b->symbol) ?: compare_strings(a->file, b->file) ?:
	       compare_numbers(a->pid, b->pid) ?: compare_numbers(a->tid, b->tid) ?:
	       compare_strings(a->site_file, b->site_file) ?: compare_numbers(a->site_line, b->site_line) ?: compare_numbers(a->inherited, b->inherited);
}

/* By name and then by all else, so that equal rows sort the same way every time. */
static int compare_keys(const struct profile_key *a, const struct profile_key *b)
{
	return compare_names(a, b) ?: compare_strings(a->build_id, b->build_id) ?:
	       compare_numbers(a->address, b->address);
}

/* A row's stand-in while sorting: small, and mostly enough to decide by. */
struct ticket {
	uint64_t initials; /* the first bytes of its name, as a number */
	const struct profile_row *row;
};

static int compare_tickets(const void *left, const void *right)
{
	const struct ticket *a = left, *b = right;

	return compare_numbers(a->initials, b->initials)
	               ?: compare_keys(&a->row->key, &b->row->key);
}

static uint64_t initials_of(const char *name)
{
	uint64_t initials = 0;

	memcpy(&initials, name, strnlen(name, sizeof(initials)));
	return be64toh(initials);
}

static void sort_rows(struct profile_row *rows, size_t count)
{
	struct ticket *tickets = xcalloc(count + 1, sizeof(*tickets));

	for (size_t i = 0; i < count; i++)
		tickets[i] = (struct ticket){ initials_of(rows[i].key.name), &rows[i] };
	qsort(tickets, count, sizeof(*tickets), compare_tickets);
	/* A cycle of moves begins by lifting a row out, and ends by putting it in the last hole. */
	for (size_t i = 0; i < count; i++) {
		struct profile_row lifted = rows[i];

		for (size_t hole = i, from; tickets[hole].row; hole = from) {
			from = (size_t)(tickets[hole].row - rows);
			rows[hole] = from == i ? lifted : rows[from];
			tickets[hole].row = NULL;
		}
	}
	free(tickets);
}

static const char *copy_string(struct profile *profile, const char *text)
{
	return *text ? *array_push(&profile->strings, xstrdup(text)) : "";
}

/* For what many rows have in common. @copies goes by the address of the original. */
static const char *share_string(struct profile *profile, struct trace_map *copies, const char *text)
{
	const char *copy = *text ? (const char *)trace_map_get(copies, (uintptr_t)text) : "";

	if (!copy) {
		copy = copy_string(profile, text);
		trace_map_put(copies, (uintptr_t)text, (uintptr_t)copy);
	}
	return copy;
}

static void copy_strings(struct profile *profile, struct trace_map *copies, struct profile_key *key)
{
	const char **shared[] = { &key->module, &key->build_id, &key->file, &key->site_file,
		                  &key->thread_name };
	bool same = key->symbol == key->name;

	key->name = copy_string(profile, key->name);
	key->symbol = same ? key->name : copy_string(profile, key->symbol);
	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		*shared[i] = share_string(profile, copies, *shared[i]);
}

static const char *copy_aliases(struct profile *profile, const struct trace_function *function)
{
	const char *copy;
	char *names;

	if (!function || !function->aliases)
		return "";
	names = alias_names(function->name, function->aliases);
	copy = copy_string(profile, names);
	free(names);
	return copy;
}

static struct profile_key key_of(const struct tally_row *row)
{
	static const struct trace_module no_module = { .name = "", .build_id = "" };
	static const struct trace_function outside = {
		.name = "<untraced>", .symbol = "", .file = "", .module = &no_module
	};
	const struct trace_function *function = row->function ? row->function : &outside;
	struct profile_key key = {
		.name = function->name,
		.symbol = function->symbol,
		.module = function->module->name,
		.build_id = function->module->build_id,
		.file = function->file,
		.line = function->line,
		.address = function->address,
		.site_file = row->site ? row->site->file : "",
		.site_line = row->site ? row->site->line : 0,
		.thread_name = row->thread ? trace_thread_name(row->thread) : "",
		.pid = row->thread ? row->thread->process->pid : 0,
		.tid = row->thread ? row->thread->tid : 0,
		.inherited = row->inherited,
	};

	/* Without an address, only its place in the trace tells a function from its namesakes. */
	if (!key.address)
		key.address = ~(uint64_t)function->index;
	return key;
}

static void free_row(struct profile_row *row)
{
	histogram_free(&row->stats.durations);
}

static void absorb(struct profile_row *into, struct profile_row *from)
{
	call_stats_merge(&into->stats, &from->stats);
	free_row(from);
}

/* Sorts the rows and joins those with one key, as when a library was loaded twice. */
static void normalize(struct profile *profile)
{
	struct profile_row *rows = profile->rows.items;
	size_t kept = 0;

	sort_rows(rows, profile->rows.count);
	for (size_t i = 0; i < profile->rows.count; i++) {
		if (kept && !compare_keys(&rows[kept - 1].key, &rows[i].key))
			absorb(&rows[kept - 1], &rows[i]);
		else
			rows[kept++] = rows[i];
	}
	profile->rows.count = kept;
}

static bool has_namesake(const struct profile *sorted, size_t i)
{
	const struct profile_row *rows = sorted->rows.items;

	return (i && !compare_names(&rows[i - 1].key, &rows[i].key)) ||
	       (i + 1 < sorted->rows.count && !compare_names(&rows[i].key, &rows[i + 1].key));
}

/* Moves the counts of functions from another build of a program to their like in @profile. */
static void match_builds(struct profile *profile, struct profile *added)
{
	struct profile_row *rows = profile->rows.items;
	bool *matched = xcalloc(added->rows.count + 1, sizeof(*matched));
	size_t kept = 0;

	for (size_t i = 0, j = 0; i < profile->rows.count && j < added->rows.count;) {
		int order = compare_names(&rows[i].key, &added->rows.items[j].key);

		if (!order && !has_namesake(profile, i) && !has_namesake(added, j)) {
			call_stats_merge(&rows[i].stats, &added->rows.items[j].stats);
			matched[j] = true;
		}
		i += order <= 0;
		j += order >= 0;
	}
	for (size_t j = 0; j < added->rows.count; j++) {
		if (matched[j])
			free_row(&added->rows.items[j]);
		else
			added->rows.items[kept++] = added->rows.items[j];
	}
	added->rows.count = kept;
	free(matched);
}

static void gather(struct tally *into, struct tally *from)
{
	array_for_each(row, &from->rows)
		call_stats_merge(tally_like(into, row), &row->stats);
	into->max_depth = max(into->max_depth, from->max_depth);
	tally_free(from);
}

void profile_take(struct profile *profile, const struct trace *trace, struct tally *tallies,
                  size_t count)
{
	struct trace_map copies = { 0 };
	struct profile added = { 0 };

	for (size_t i = 1; i < count; i++)
		gather(&tallies[0], &tallies[i]);
	array_reserve(&added.rows, tallies->rows.count);
	array_for_each(row, &tallies->rows) {
		struct profile_key key = key_of(row);

		row->stats.lacks = trace_lacks(trace, row->function);
		copy_strings(profile, &copies, &key);
		key.aliases = copy_aliases(profile, row->function);
		array_push(&added.rows, (struct profile_row){ key, row->stats });
	}
	trace_map_free(&copies);
	profile->max_depth = max(profile->max_depth, tallies->max_depth);
	tallies->rows.count = 0;
	tally_free(tallies);

	normalize(&added);
	if (!profile->rows.count) {
		array_free(&profile->rows);
		profile->rows = added.rows;
		return;
	}
	match_builds(profile, &added);
	array_for_each(row, &added.rows)
		array_push(&profile->rows, *row);
	array_free(&added.rows);
	normalize(profile);
}

int profile_read(struct profile *profile, struct trace *trace, const struct trace_filter *filter,
                 bool by_thread)
{
	struct trace_visitor visitors[MAX_READERS];
	struct tally tallies[MAX_READERS];
	int result;

	for (size_t i = 0; i < MAX_READERS; i++) {
		tallies[i] = (struct tally){ .by_thread = by_thread };
		visitors[i] = tally_visitor(&tallies[i]);
	}
	do {
		result = trace_read_parallel(trace, filter, visitors, usable_cpus(MAX_READERS));
		if (!result)
			profile_take(profile, trace, tallies, MAX_READERS);
		for (size_t i = 0; i < MAX_READERS; i++)
			tally_free(&tallies[i]);
	} while (result == TRACE_AGAIN);
	return result;
}

static int compare_key_with_row(const void *key, const void *row)
{
	return compare_keys(key, &((const struct profile_row *)row)->key);
}

const struct profile_row *profile_find(const struct profile *profile,
                                       const struct trace_function *function, bool inherited)
{
	struct profile_key key =
		key_of(&(struct tally_row){ .function = function, .inherited = inherited });

	if (!profile->rows.count)
		return NULL;
	return bsearch(&key, profile->rows.items, profile->rows.count, sizeof(*profile->rows.items),
	               compare_key_with_row);
}

void profile_free(struct profile *profile)
{
	array_for_each(row, &profile->rows)
		free_row(row);
	array_free(&profile->rows);
	array_for_each(text, &profile->strings)
		free(*text);
	array_free(&profile->strings);
}
