#include "record/question.h"

#include <errno.h>

#include "abi/lock.h"
#include "arch_record.h"
#include "base/string.h"
#include "module/item.h"
#include "record/call.h"
#include "record/entry.h"
#include "record/hazard.h"
#include "record/import.h"
#include "record/loader.h"
#include "record/position.h"
#include "record/probe.h"
#include "record/recorder.h"
#include "record/tracepoint.h"
#include "record/watch.h"

#define LONGEST_RUN 256 /* of sites, so that they stay in the first cache */

static size_t sites_asked(const struct questions *questions, const struct site_table *table)
{
	return min(table->count - questions->first, questions->limit);
}

static bool ask_functions(struct questions *questions, struct module *module,
                          struct session_request *request)
{
	const struct site_table *table = site_table_get(module);
	size_t count = table ? sites_asked(questions, table) : 0;
	const struct site *sites = count ? &table->sites[questions->first] : NULL;
	uintptr_t start = module->start;

	if (!table)
		recorder_status()->patch_error = -ENOMEM;
	if (!count)
		return false;
	request->total = (uint32_t)table->count;
	request->first = (uint32_t)questions->first;
	request->count = (uint32_t)count;
	for (size_t i = 0; i < count; i++)
		request->sites[i] = (uint32_t)(site_address(&sites[i]) - start);
	return true;
}

bool can_time_calls(void)
{
	int error;

	if (hazard_found())
		return false;
	error = arch_has_shadow_stack() ? -ENOTSUP : edge_prepare();
	if (error)
		recorder_status()->edge_error = error;
	else if (!loader_guard())
		recorder_status()->hazard = HAZARD_LOADER;
	else
		return true;
	return false;
}

static site_routine *routine_for(uint32_t plan)
{
	if (plan == PLAN_COUNTED)
		return record_count;
	if (plan_is_only_watched(plan))
		return record_watch;
	return plan == PLAN_TIMED ? record_entry : record_entry_slow;
}

bool site_take_answer(struct site_table *table, struct site *site, uint32_t word, bool may_time)
{
	uint32_t plan = word >> EVENT_ID_BITS;

	/* It gets no id, which a thread that is held up on its way from the site would record. */
	if (plan == PLAN_SKIP || (plan_lock_operation(plan) && !may_time))
		return false;
	if (plan >> PLAN_WATCH_SHIFT && !plan_lock_operation(plan) && !watch_prepare()) {
		recorder_status()->patch_error = -ENOMEM;
		return false;
	}
	if ((plan & PLAN_MASK) == PLAN_TIMED && !may_time)
		plan = PLAN_UNTIMED | (plan & PLAN_ARGUMENTS);
	atomic_store_explicit(&site->function, plan << EVENT_ID_BITS | (word & EVENT_MAX_ID),
	                      memory_order_relaxed);
	site_set_recorder(table, site, routine_for(plan));
	return true;
}

/* How many of the @count @words have the plan of the first. */
static size_t run_length(const uint32_t *words, size_t count)
{
	size_t length = 1;

	while (length < count && (words[length] ^ words[0]) <= EVENT_MAX_ID)
		length++;
	return length;
}

/* As site_take_answer(), for @count sites with one plan. Returns how many are to be on. */
static size_t take_run(struct site_table *table, struct site *sites, const uint32_t *words,
                       size_t count, bool may_time)
{
	uint32_t plan;

	if (!site_take_answer(table, sites, words[0], may_time))
		return 0;
	plan = sites->function >> EVENT_ID_BITS;
	for (size_t i = 1; i < count; i++)
		atomic_store_explicit(&sites[i].function,
		                      plan << EVENT_ID_BITS | (words[i] & EVENT_MAX_ID),
		                      memory_order_relaxed);
	site_set_recorders(table, sites + 1, count - 1, routine_for(plan));
	return count;
}

static void apply_functions(struct questions *questions, struct module *module,
                            const struct session_request *request)
{
	struct site_table *table = site_table_get(module);
	size_t count = sites_asked(questions, table);
	bool may_time = !module->untimed && can_time_calls();

	if (!questions->first) {
		position_add(module->start, module->end, request->position);
		table->first_function = request->sites[0] & EVENT_MAX_ID;
	}
	for (size_t i = 0, run; i < count; i += run) {
		run = run_length(&request->sites[i], min(count - i, (size_t)LONGEST_RUN));
		questions->patches += take_run(table, &table->sites[questions->first + i],
		                               &request->sites[i], run, may_time);
	}
	questions->first += count;
}

/* Visits the items from byte @first of the table on, for as long as they fit in one request. */
#define for_each_item_asked(item, table, first)                                             \
	for (const struct latent_item *item =                                               \
	             item_next((char *)(table).start + (first), (table).stop, NULL);        \
	     item &&                                                                        \
	     (size_t)((const char *)item - (char *)(table).start) + item->size - (first) <= \
	             REQUEST_SITES * sizeof(uint32_t);                                      \
	     item = item_next((table).start, (table).stop, item))

static bool ask_tracepoints(struct questions *questions, struct module *module,
                            struct session_request *request)
{
	struct module_table table =
		module_table(module, LATENT_NOTE_TRACEPOINTS, LATENT_ITEM_VERSION);
	uint32_t size = 0;

	for_each_item_asked(item, table, questions->first)
	{
		bytes_copy((char *)request->sites + size, item, item->size);
		size += item->size;
	}
	request->count = size;
	return size;
}

static void apply_tracepoints(struct questions *questions, struct module *module,
                              const struct session_request *request)
{
	struct module_table table =
		module_table(module, LATENT_NOTE_TRACEPOINTS, LATENT_ITEM_VERSION);
	size_t first = questions->first, answer = 0;

	for_each_item_asked(item, table, first)
	{
		int error = record_tracepoint(item, request->sites[answer++] & EVENT_MAX_ID);

		if (error)
			recorder_status()->patch_error = error;
		questions->first = (size_t)((const char *)item - (char *)table.start) + item->size;
	}
}

static const struct {
	bool (*ask)(struct questions *questions, struct module *module,
	            struct session_request *request);
	void (*apply)(struct questions *questions, struct module *module,
	              const struct session_request *request);
} kinds[REQUEST_KINDS] = {
	[REQUEST_FUNCTIONS] = { ask_functions, apply_functions },
	[REQUEST_TRACEPOINTS] = { ask_tracepoints, apply_tracepoints },
	[REQUEST_PROBES] = { ask_probes, apply_entries },
	[REQUEST_ENTRIES] = { ask_entries, apply_entries },
	[REQUEST_IMPORTS] = { ask_imports, apply_imports },
};

bool question_next(struct questions *questions, struct module *module,
                   struct session_request *request)
{
	for (; questions->kind < REQUEST_KINDS; questions->kind++, questions->first = 0) {
		if (!kinds[questions->kind].ask(questions, module, request))
			continue;
		request->kind = questions->kind;
		request->next = 0;
		string_copy(request->path, sizeof(request->path), module->path);
		bytes_copy(request->build_id, module->build_id, module->build_id_size);
		request->build_id_size = module->build_id_size;
		request->start = module->start;
		request->file_start = module->start - module->bias;
		request->size = module->end - module->start;
		return true;
	}
	return false;
}

void question_answered(struct questions *questions, struct module *module,
                       const struct session_request *request)
{
	questions->moved = NULL;
	kinds[questions->kind].apply(questions, module, request);
}
