#include "cli/views/report/contention.h"

#include "cli/base/units.h"

#define LOCKS_DETAILED 10
#define USERS_SHOWN 5
#define WAITS_EXPLAINED 5
#define UNCONTENDED_SHOWN 10
#define WAIT_COLUMNS 3 /* those that a lock without waits goes without */
#define USE_COLUMNS 4

static const struct column lock_columns[] = {
	{ "wait_ns", "Waited", COLUMN_TIME },  { "waits", "Waits", COLUMN_COUNT },
	{ "max_wait_ns", "Max", COLUMN_TIME }, { "hold_ns", "Held", COLUMN_TIME },
	{ "holds", "Holds", COLUMN_COUNT },    { "pid", "PID", COLUMN_ID },
	{ "name", "Lock", COLUMN_NAME },       { "unfinished", "", COLUMN_COUNT },
	{ "partial", NULL, COLUMN_COUNT },     { "deadlock", NULL, COLUMN_FLAG },
};

static const char *remark_on(const struct traced_lock *lock)
{
	if (lock->deadlock)
		return "[deadlock]";
	if (lock->unfinished)
		return "[still waiting]";
	return lock->partial ? "[waiting from the start]" : "";
}

static struct sheet_cell lock_cell(void *context, size_t row, size_t column)
{
	const struct traced_lock *lock = ((struct traced_lock **)context)[row];
	struct sheet_cell cells[] = {
		{ .number = lock->wait_ns },
		{ .number = lock->waits.count },
		{ .number = lock->longest_ns },
		{ .number = lock->hold_ns },
		{ .number = lock->hold_count },
		{ .number = lock->process ? lock->process->pid : 0,
		  .text = lock->process ? NULL : "shared" },
		{ .text = lock->name },
		{ .number = lock->unfinished, .text = remark_on(lock) },
		{ .number = lock->partial },
		{ .number = lock->deadlock },
	};

	return cells[column];
}

static struct sheet_cell uncontended_cell(void *context, size_t row, size_t column)
{
	const struct traced_lock *lock = ((struct traced_lock **)context)[row];

	if (column < USE_COLUMNS)
		return lock_cell(context, row, WAIT_COLUMNS + column);
	return (struct sheet_cell){ .text = lock->holders.items[0].worst->function };
}

static struct sheet_cell holder_cell(void *context, size_t row, size_t column)
{
	const struct lock_user *user = &((const user_array *)context)->items[row];
	struct sheet_cell cells[] = {
		{ .number = user->blocked_ns },    { .number = user->ns },
		{ .number = user->count },         { .number = user->worst->tid },
		{ .text = user->worst->function }, { .text = user->worst->source },
	};

	return cells[column];
}

static struct sheet_cell waiter_cell(void *context, size_t row, size_t column)
{
	return holder_cell(context, row, column + 1);
}

static void write_users(struct page *page, struct traced_lock *lock)
{
	static const struct column holders[] = {
		{ "blocked_ns", "Blocked", COLUMN_TIME }, { "hold_ns", "Held", COLUMN_TIME },
		{ "holds", "Holds", COLUMN_COUNT },       { "tid", "TID", COLUMN_ID },
		{ "function", "Holder", COLUMN_NAME },    { "source", "Source", COLUMN_TEXT },
	};
	static const struct column waiters[] = {
		{ "wait_ns", "Waited", COLUMN_TIME }, { "waits", "Waits", COLUMN_COUNT },
		{ "tid", "TID", COLUMN_ID },          { "function", "Waiter", COLUMN_NAME },
		{ "source", "Source", COLUMN_TEXT },
	};
	size_t most = page->format == SHEET_TABLE ? USERS_SHOWN : SIZE_MAX;

	page_part(page, "holders", lock->name);
	page_sheet(page,
	           &(struct sheet){ holders, ARRAY_SIZE(holders), min(lock->holders.count, most),
	                            holder_cell, &lock->holders });
	page_part(page, "waiters", NULL);
	page_sheet(page,
	           &(struct sheet){ waiters, ARRAY_SIZE(waiters), min(lock->waiters.count, most),
	                            waiter_cell, &lock->waiters });
}

static void write_json(struct page *page, const char *key, struct traced_lock **locks, size_t count)
{
	page_part(page, key, NULL);
	out_char(page->out, '[');
	for (size_t row = 0; row < count; row++) {
		struct page inner = { page->out, SHEET_JSON, false };

		out_string(page->out, row ? ",\n " : "");
		for (size_t i = 0; i < ARRAY_SIZE(lock_columns); i++) {
			struct sheet_cell cell = lock_cell(locks, row, i);

			if (lock_columns[i].type == COLUMN_NAME)
				page_text(&inner, lock_columns[i].key, cell.text);
			else if (lock_columns[i].type == COLUMN_FLAG)
				page_flag(&inner, lock_columns[i].key, cell.number);
			else
				page_number(&inner, lock_columns[i].key, cell.number);
		}
		page_number(&inner, "address", locks[row]->address);
		write_users(&inner, locks[row]);
		out_char(page->out, '}');
	}
	out_char(page->out, ']');
}

static void write_uncontended(struct page *page, const struct locks *locks, uint64_t limit)
{
	static const struct column columns[] = {
		{ NULL, "Held", COLUMN_TIME },        { NULL, "Holds", COLUMN_COUNT },
		{ NULL, "PID", COLUMN_ID },           { NULL, "Lock", COLUMN_NAME },
		{ NULL, "Main holder", COLUMN_NAME },
	};
	size_t count = locks->used - locks->contended;
	struct traced_lock **first = count ? &locks->all.items[locks->contended] : NULL;

	if (page->format == SHEET_JSON) {
		write_json(page, "uncontended", first, min(count, (size_t)(limit ?: count)));
	} else if (page->format == SHEET_TABLE && count) {
		page_part(page, "uncontended", "Never waited for");
		page_sheet(page, &(struct sheet){ columns, ARRAY_SIZE(columns),
		                                  min(count, (size_t)(limit ?: UNCONTENDED_SHOWN)),
		                                  uncontended_cell, first });
	}
}

static void write_table(struct page *page, struct traced_lock **locks, size_t count,
                        size_t detailed)
{
	if (!count && page->format == SHEET_TABLE)
		return;
	page_part(page, "locks", NULL);
	page_sheet(page, &(struct sheet){ lock_columns, ARRAY_SIZE(lock_columns), count, lock_cell,
	                                  locks });
	for (size_t i = 0; page->format == SHEET_TABLE && i < min(count, detailed); i++)
		write_users(page, locks[i]);
}

void contention_write(struct page *page, const struct locks *locks, uint64_t limit)
{
	size_t count = limit ? min(locks->contended, (size_t)limit) : locks->contended;

	if (page->format == SHEET_JSON)
		write_json(page, "locks", locks->all.items, count);
	else
		write_table(page, locks->all.items, count, limit ?: LOCKS_DETAILED);
	write_uncontended(page, locks, limit);
}

char *contention_sentence(const struct traced_lock *lock, uint64_t wait_ns, bool at_least,
                          const struct lock_span *hold)
{
	bool is_named = hold && !hold->partial;
	char *holder =
		hold ? xasprintf(", %sheld by thread %u%s%s%s", hold->unfinished ? "still " : "",
	                         hold->tid, is_named ? " in `" : "", is_named ? hold->function : "",
	                         is_named ? "`" : "")
		     : xstrdup("");
	char *text = xasprintf("waited %s%s for `%s`%s", at_least ? "at least " : "",
	                       format_time(wait_ns).text, lock->name, holder);

	free(holder);
	return text;
}

static struct sheet_cell blockage_cell(void *context, size_t row, size_t column)
{
	const struct blockage *blockage = &((const struct locks *)context)->blockages.items[row];
	struct sheet_cell cells[] = {
		{ .number = blockage->ns },
		{ .number = blockage->count },
		{ .text = blockage->function->name },
	};

	return cells[column];
}

void contention_sentences(const struct locks *locks, sentence_array *sentences)
{
	for (size_t i = 0; i < min(locks->contended, (size_t)WAITS_EXPLAINED); i++) {
		const struct traced_lock *lock = locks->all.items[i];
		const struct lock_user *holder = lock->holders.items;
		const struct lock_span *hold = holder && holder->blocked_ns ? holder->worst : NULL;
		const char *source = hold ? hold->source : "";
		char *wait = contention_sentence(lock, lock->wait_ns,
		                                 lock->partial || lock->unfinished, hold);

		array_push(sentences, xasprintf("%s%s%s", wait, *source ? " at " : "", source));
		free(wait);
	}
	for (size_t i = 0; i < min(locks->blockages.count, (size_t)WAITS_EXPLAINED); i++) {
		const struct blockage *blockage = &locks->blockages.items[i];

		array_push(sentences,
		           xasprintf("blocked %s in `%s`", format_time(blockage->ns).text,
		                     blockage->function->name));
	}
}

static void write_sentences(struct page *page, const struct locks *locks)
{
	sentence_array sentences = { 0 };

	page_part(page, "waits", "Waits");
	contention_sentences(locks, &sentences);
	array_for_each(sentence, &sentences) {
		out_text(page->out, *sentence);
		out_char(page->out, '\n');
		free(*sentence);
	}
	array_free(&sentences);
}

void contention_explain(struct page *page, const struct locks *locks)
{
	static const struct column columns[] = {
		{ "blocked_ns", NULL, COLUMN_TIME },
		{ "waits", NULL, COLUMN_COUNT },
		{ "function", NULL, COLUMN_NAME },
	};

	if (page->format == SHEET_TABLE && (locks->contended || locks->blockages.count))
		write_sentences(page, locks);
	if (page->format != SHEET_JSON)
		return;
	write_json(page, "locks", locks->all.items, locks->contended);
	page_part(page, "blocked", NULL);
	page_sheet(page, &(struct sheet){ columns, ARRAY_SIZE(columns), locks->blockages.count,
	                                  blockage_cell, (void *)locks });
}
