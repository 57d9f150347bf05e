#include "record/entry.h"

#include <errno.h>

#include "arch_moved.h"
#include "arch_record.h"
#include "base/string.h"
#include "module/dynamic.h"
#include "record/position.h"
#include "record/probe.h"
#include "record/recorder.h"
#include "site/moved.h"

bool ask_entries(struct questions *questions, struct module *module,
                 struct session_request *request)
{
	const struct site_table *table = site_table_get(module);

	if (recorder.map.config.moves < (module->executable ? MOVES_EXECUTABLE : MOVES_ANY) ||
	    !table || table->count || questions->first == NO_MORE_ENTRIES)
		return false;
	request->total = 0;
	request->first = (uint32_t)questions->first;
	request->count = module->executable;
	return true;
}

static bool is_code(const struct module *module, const struct moved_entry *entry)
{
	const ElfW(Phdr) *segment = module_segment(module, module->start + entry->site);

	return segment && (segment->p_flags & (PF_R | PF_X)) == (PF_R | PF_X) &&
	       segment == module_segment(module, module->start + entry->site + entry->span - 1);
}

static bool is_sound(const struct module *module, const struct session_request *request)
{
	const struct moved_entry *entry = (const void *)request->entries;

	for (uint32_t i = 0; i < request->count; i++, entry = entry_next(entry))
		if ((const char *)(entry + 1) > request->entries + sizeof(request->entries) ||
		    (const char *)entry_next(entry) > request->entries + sizeof(request->entries) ||
		    !is_code(module, entry) ||
		    entry_source(entry) != entry_source((const void *)request->entries) ||
		    (entry->flags & ENTRY_PROBE && !probe_is_sound(module, entry_probe(entry))))
			return false;
	return true;
}

static bool is_same(const struct site_table *table, const struct site *site,
                    const struct moved_entry *entry)
{
	return table->source == entry_source(entry) &&
	       site_address(site) == table->module->start + entry->site &&
	       (!(entry->flags & ENTRY_PROBE) ||
	        bytes_equal(site_probe(table, site), entry_probe(entry), sizeof(struct probe)));
}

/* A table holds one answer, and is never freed while its module is there. */
static struct site_table *find_table(struct module *module, const struct moved_entry *first,
                                     size_t count)
{
	for_each_table(table, module) {
		const struct moved_entry *entry = first;
		size_t same = 0;

		for (; table->count == count && same < count &&
		       is_same(table, &table->sites[same], entry);
		     same++)
			entry = entry_next(entry);
		if (same == count)
			return table;
	}
	return NULL;
}

/* Two changes that overlap would fail their whole batch. */
static bool meets_own_site(const struct module *module, uintptr_t start, size_t size)
{
	for_each_table(table, module) {
		const struct site *last =
			table->source->is_own ? site_before(table, start + size - 1) : NULL;

		if (last && site_address(last) + table->source->size > start)
			return true;
	}
	return false;
}

/* The code in memory may not be the file's: a debugger or another tracer may have changed it. */
static bool can_be_used(const struct site_table *table, struct site *site,
                        const struct moved_entry *entry, bool checks_returns)
{
	struct site_hop *hop = site_hop(table, site);
	const uint8_t *code = (const uint8_t *)site_address(site);

	if (!site->span || (checks_returns && entry->flags & ENTRY_SETS_RETURN) ||
	    meets_own_site(table->module, (uintptr_t)code, entry->span))
		return false;
	if (site->patched)
		return true;
	bytes_copy(site->original, code, table->source->size);
	if (hop)
		bytes_copy(hop->off, code + hop->distance, SITE_HOP_SIZE);
	return entry_checksum(code, entry->span) == entry->checksum;
}

/* A thread that is cancelled where its callers cannot be found would skip their destructors. */
static bool cancels_anywhere(const struct module *module)
{
	return ARCH_MOVES_FAR && module_imports(module, "pthread_setcanceltype");
}

static bool any_cancels_anywhere(void)
{
	for_each_module(module)
		if (cancels_anywhere(module))
			return true;
	return false;
}

/* Nobody chose the function, and a guard of the loader's does all that its site was for. */
static bool is_guarded(const struct site_table *table, const struct site *site,
                       const struct moved_entry *entry)
{
	return entry->word >> EVENT_ID_BITS == PLAN_UNSEEN &&
	       meets_own_site(table->module, site_address(site), entry->span);
}

/* A site that gives a function its true return address is needed all the same. */
static bool hinders_cancelling(const struct site_table *table, const struct site *site,
                               uint32_t word)
{
	return table->source == &site_moved && site_hides_callers(table, site) &&
	       (word >> EVENT_ID_BITS & PLAN_MASK) < PLAN_UNTIMED;
}

void entries_mind_module(const struct module *added)
{
	if (!recorder.map.config.moves || !cancels_anywhere(added))
		return;
	for_each_module(module)
		for_each_table(table, module)
			for_each_site(site, table)
				if (site->patched &&
				    hinders_cancelling(table, site, site->function)) {
					site_set_recorder(table, site, NULL);
					recorder_status()->passed_over++;
				}
}

static void take_answers(struct questions *questions, struct site_table *table,
                         const struct moved_entry *entry)
{
	bool may_time = !table->module->untimed && can_time_calls();
	bool checks_returns = arch_has_shadow_stack();
	bool cancels = table->source == &site_moved && any_cancels_anywhere();

	for_each_site(site, table) {
		site->function = entry->word & EVENT_MAX_ID;
		if (can_be_used(table, site, entry, checks_returns) &&
		    !(cancels && hinders_cancelling(table, site, entry->word)))
			questions->patches += site_take_answer(table, site, entry->word, may_time);
		else if (!is_guarded(table, site, entry))
			recorder_status()->passed_over++;
		entry = entry_next(entry);
	}
}

static void take_probes(struct questions *questions, struct site_table *table,
                        const struct moved_entry *entry)
{
	bool checks_returns = arch_has_shadow_stack();

	for_each_site(site, table) {
		if (can_be_used(table, site, entry, checks_returns)) {
			record_probe(table, site, entry->word & EVENT_MAX_ID);
			questions->patches++;
		} else {
			recorder_status()->passed_over++;
		}
		entry = entry_next(entry);
	}
}

void apply_entries(struct questions *questions, struct module *module,
                   const struct session_request *request)
{
	const struct moved_entry *first = (const void *)request->entries;
	struct site_table *table;
	int error = is_sound(module, request) ? 0 : -EPROTO;

	questions->first =
		request->first < request->total && !error ? request->first : NO_MORE_ENTRIES;
	if (!request->count)
		return;
	table = error ? NULL : find_table(module, first, request->count);
	if (!table && !error)
		error = site_table_add_moved(module, first, request->count, &table);
	if (error) {
		recorder_status()->patch_error = error;
		return;
	}
	if (table->source == &site_probes) {
		take_probes(questions, table, first);
	} else {
		position_add(module->start, module->end, request->position);
		take_answers(questions, table, first);
	}
	questions->moved = table;
}

uint32_t entries_list_patches(const struct site_table *table, struct session_request *request)
{
	uint32_t count = 0;

	for_each_site(site, table) {
		struct session_patch *patch = &request->patches[count];
		const struct site_hop *hop = site_hop(table, site);

		if (count == REQUEST_ENTRY_COUNT || !site_awaits_jump(table, site, patch->new))
			continue;
		patch->address = site_address(site);
		patch->size = (uint8_t)table->source->size;
		patch->span = site->span;
		bytes_copy(patch->old, site->original, table->source->size);
		patch->hop = hop ? hop->distance : 0;
		if (hop) {
			bytes_copy(patch->old + table->source->size, hop->off, SITE_HOP_SIZE);
			bytes_copy(patch->new + table->source->size, hop->on, SITE_HOP_SIZE);
		}
		count++;
	}
	return request->count = count;
}
