#include "record/plan.h"

#include <errno.h>

#include "arch_record.h"
#include "base/string.h"
#include "base/sys.h"
#include "module/item.h"
#include "record/call.h"
#include "record/claim.h"
#include "record/position.h"
#include "record/recorder.h"
#include "record/ring.h"
#include "record/tracepoint.h"

static struct session_status *status(void)
{
	return &recorder.map.header->status;
}

static void describe(struct session_request *request, const struct site_table *table, size_t first)
{
	const struct module *module = table->module;

	request->kind = REQUEST_FUNCTIONS;
	string_copy(request->path, sizeof(request->path), module->path);
	bytes_copy(request->build_id, module->build_id, module->build_id_size);
	request->build_id_size = module->build_id_size;
	request->total = (uint32_t)table->count;
	request->first = (uint32_t)first;
	request->count = (uint32_t)min(table->count - first, (size_t)REQUEST_SITES);
	request->start = module->start;
	request->file_start = module->start - module->bias;
	request->size = module->end - module->start;
	for (size_t i = 0; i < REQUEST_SITES && first + i < table->count; i++)
		request->sites[i] =
			(uint32_t)(site_address(&table->sites[first + i]) - module->start);
}

/* False if no answer came. The block then stays with the thread's slot, in case one still does. */
static bool ask(struct session_thread *thread, struct session_block *block)
{
	/* Reading a large file's symbols keeps the recorder from its rounds for a while. */
	struct patience patience = { .naps_to_spare = 160 };

	atomic_store_explicit(&thread->request, block_number(block), memory_order_release);
	while (atomic_load_explicit(&thread->request, memory_order_acquire))
		if (!recorder_wait(&patience))
			return false;
	return true;
}

static size_t apply(const struct session_request *request, struct site_table *table, size_t first,
                    bool may_time)
{
	size_t count = 0;

	for (size_t i = 0; i < REQUEST_SITES && first + i < table->count; i++) {
		uint32_t function = request->sites[i] & EVENT_MAX_ID,
			 plan = request->sites[i] >> EVENT_ID_BITS;
		struct site *site = &table->sites[first + i];

		if (plan == PLAN_SKIP)
			continue;
		if (plan == PLAN_TIMED && !may_time)
			plan = PLAN_UNTIMED;
		atomic_store_explicit(&site->function, plan << EVENT_ID_BITS | function,
		                      memory_order_relaxed);
		site_set_recorder(table, site,
		                  plan == PLAN_TIMED ? record_entry : record_entry_slow);
		count++;
	}
	return count;
}

static bool can_time_calls(void)
{
	int error = arch_has_shadow_stack() ? -ENOTSUP : edge_prepare();

	if (error)
		status()->edge_error = error;
	return !error;
}

static struct session_block *wait_for_block(void)
{
	struct patience patience = { 0 };
	struct session_block *block;

	do
		block = claim_block();
	while (!block && recorder_wait(&patience));
	return block;
}

/* Returns how many sites are to be patched. */
static long plan_table(struct site_table *table)
{
	struct session_thread *thread = ring_join();
	struct session_block *block = thread && !thread->request ? wait_for_block() : NULL;
	struct session_request *request = (void *)block;
	bool may_time = can_time_calls();
	size_t count = 0;

	for (size_t first = 0; first < table->count; first += REQUEST_SITES) {
		if (block)
			describe(request, table, first);
		if (!block || !ask(thread, block)) {
			status()->patch_error = -ETIMEDOUT;
			return (long)count;
		}
		count += apply(request, table, first, may_time);
	}
	position_add(table->module->start, table->module->end, request->position);
	release_block(block);
	return (long)count;
}

/* Copies as many items as fit, from @first on, and returns the one after them. */
static const struct latent_item *describe_tracepoints(struct session_request *request,
                                                      const struct module *module,
                                                      const struct latent_item *first)
{
	const struct module_table *table = &module->tables[LATENT_NOTE_TRACEPOINTS];
	const struct latent_item *item = first;

	request->kind = REQUEST_TRACEPOINTS;
	string_copy(request->path, sizeof(request->path), module->path);
	for (request->count = 0; item && item->size <= sizeof(request->sites) - request->count;
	     item = item_next(table->start, table->stop, item)) {
		bytes_copy((char *)request->sites + request->count, item, item->size);
		request->count += item->size;
	}
	return item;
}

static void plan_tracepoints(const struct module *module)
{
	struct module_table table =
		module_table(module, LATENT_NOTE_TRACEPOINTS, LATENT_ITEM_VERSION);
	const struct latent_item *item = item_next(table.start, table.stop, NULL);
	struct session_thread *thread = item ? ring_join() : NULL;
	struct session_block *block = thread && !thread->request ? wait_for_block() : NULL;
	struct session_request *request = (void *)block;

	while (item) {
		const struct latent_item *end =
			block ? describe_tracepoints(request, module, item) : item;

		if (end == item || !ask(thread, block)) {
			status()->patch_error = -ETIMEDOUT;
			return;
		}
		for (size_t i = 0; item != end; item = item_next(table.start, table.stop, item)) {
			int error = record_tracepoint(item, request->sites[i++] & EVENT_MAX_ID);

			if (error)
				status()->patch_error = error;
		}
	}
	if (block)
		release_block(block);
}

static long plan_module(struct module *module)
{
	struct site_table *table;

	/* The epoch marks a module as done for this recording. */
	if (recorder_generation() == GENERATION_OFF ||
	    module->state[MODULE_RECORD] == (void *)(uintptr_t)recorder.epoch)
		return 0;
	module->state[MODULE_RECORD] = (void *)(uintptr_t)recorder.epoch;
	position_remove(module->start);
	position_learn(module);
	plan_tracepoints(module);
	table = site_table_get(module);
	if (!table)
		status()->patch_error = -ENOMEM;
	return table && table->count ? plan_table(table) : 0;
}

static void take_back(struct module *module)
{
	struct site_table *table = module->state[MODULE_SITE];

	if (!table)
		return;
	for_each_site(site, table)
		if (!site->patched && site->next != site_resume)
			site_set_recorder(table, site, NULL);
}

static void commit(long count)
{
	uint64_t start = sys_now();
	long result = count ? site_commit(SITE_BEST_EFFORT) : 0;

	if (result >= 0) {
		status()->patched += (uint64_t)(count - result);
		status()->passed_over += (uint64_t)result;
		status()->patch_ns += sys_now() - start;
		return;
	}
	status()->patch_error = (int32_t)result;
	for_each_module(module)
		take_back(module);
	site_commit(SITE_BEST_EFFORT);
}

static void module_added(struct module *module)
{
	long count = plan_module(module);

	if (count)
		commit(count);
}

static void module_removed(struct module *module)
{
	position_remove(module->start);
}

void plan_all(void)
{
	static struct module_watcher watcher = { module_added, module_removed, NULL };
	static bool watching;
	long count = 0;

	for_each_module(module)
		count += plan_module(module);
	commit(count);
	if (!watching)
		module_watch(&watcher);
	watching = true;
}
