/* Brings the code at each site into line with who listens to it. */
#include <errno.h>
#include <stdatomic.h>

#include "arch_site.h"
#include "base/string.h"
#include "common/macros.h"
#include "module/module.h"
#include "site/internal.h"
#include "site/route.h"
#include "text/commit.h"

/* It keeps room for every site that has a stub, so that turning sites off needs no memory. */
static struct text_batch batch;

/* By whether they are NOPs: whether any table is dirty. Finding out takes a pass over them all. */
static bool any_dirty[2];

struct commit {
	unsigned flags;
	struct site_table *dirty;
	long passed_over;
};

/* Release: whoever arrives in a routine finds the data that was set for it. */
static inline bool set_ops(struct site *site, site_routine *routine)
{
	bool was_clean = !site->dirty;

	atomic_store_explicit(&site->ops, routine, memory_order_release);
	site->dirty = true;
	return was_clean;
}

/* @more of the @count sites from @first on have become dirty. */
static void note_dirty(struct site_table *table, const struct site *first, size_t count,
                       size_t more)
{
	size_t index = (size_t)(first - table->sites);

	if (!more)
		return;
	any_dirty[table->source == &site_nops] = true;
	table->dirty_count += more;
	table->dirty_first = table->dirty_end ? min(table->dirty_first, index) : index;
	table->dirty_end = max(table->dirty_end, index + count);
}

void site_stay_joined(struct site *site)
{
	if (arch_site_form(site->original) == SITE_FORM_SPLIT)
		bytes_copy(site->original, arch_site_bytes(SITE_FORM_NOP), ARCH_SITE_SIZE);
}

void site_set_hooks(struct site_table *table, struct site *site, site_routine *routine)
{
	site->hooked = routine;
	table->ever_hooked = true;
	/* Hooks come and go under running threads, so a site that they have used stays one NOP. */
	site_stay_joined(site);
	note_dirty(table, site, 1, set_ops(site, routine ?: site->next));
}

void site_set_recorders(struct site_table *table, struct site *first, size_t count,
                        site_routine *routine)
{
	size_t more = 0;

	for (struct site *site = first; site < first + count; site++) {
		if (!routine)
			site->resting = false;
		atomic_store_explicit(&site->next, routine ?: site_resume, memory_order_release);
		if (!site->hooked)
			more += set_ops(site, routine ?: site_resume);
		if (site->has_shortcut)
			site_shortcut_renew(site_shortcut(table, site));
	}
	note_dirty(table, first, count, more);
}

void site_rest(struct site_table *table, struct site *site)
{
	bool vacant = site->patched || site->resting;

	site_set_recorder(table, site, NULL);
	site->resting = vacant && table->source == &site_nops &&
	                arch_site_form(site->original) == SITE_FORM_SPLIT;
}

static size_t most_changes(const struct site_table *table)
{
	return table->hops ? 2 * table->count : table->count;
}

static size_t batch_room(void)
{
	size_t room = 0;

	for (const struct site_table *table = site_tables; table; table = table->next)
		room += table->stubs ? most_changes(table) : 0;
	return room;
}

void site_shrink_batch(void)
{
	text_batch_clear(&batch);
	text_batch_shrink(&batch, batch_room());
}

int site_table_prepare(struct site_table *table)
{
	int error;

	if (table->stubs)
		return 0;
	if (!batch.changes)
		text_batch_init(&batch, 0);
	error = text_batch_reserve(&batch, batch_room() + most_changes(table));
	return error ?: stubs_create(table);
}

static enum arch_site_form form_now(const struct site *site)
{
	return arch_site_form((const uint8_t *)site_address(site));
}

static bool may_hold_threads(enum arch_site_form form)
{
	return form == SITE_FORM_SPLIT || form == SITE_FORM_JOINED;
}

bool site_table_is_split(const struct site_table *table)
{
	if (table->plain)
		for_each_site(site, table)
			if (may_hold_threads(form_now(site)))
				return true;
	return false;
}

static bool is_nop(const struct site_table *table)
{
	return table->source == &site_nops;
}

static bool is_off(const struct site_table *table, const struct site *site)
{
	return is_nop(table) ? form_now(site) != SITE_FORM_UNKNOWN
	                     : bytes_equal((const void *)site_address(site), site->original,
	                                   table->source->size);
}

/* The command writes the jumps of sites that span, and a breakpoint may hide one from a commit. */
bool site_is_restored(const struct site_table *table, const struct site *site)
{
	return !site->patched && (!table->source->spans || is_off(table, site));
}

bool site_awaits_jump(const struct site_table *table, const struct site *site, uint8_t *code)
{
	return site_is_turning_on(site) && is_off(table, site) &&
	       route_of(table)->encode(table, site, code);
}

static bool holds_jump(const struct site_table *table, const struct site *site)
{
	uint8_t on[ARCH_SITE_MAX];

	return route_of(table)->encode(table, site, on) &&
	       bytes_equal((const void *)site_address(site), on, table->source->size);
}

/* A hop that a breakpoint hides may come back, and without its site it would loop for ever. */
static bool may_change_hop(const struct site_hop *hop, const uint8_t *code, bool on)
{
	return bytes_equal(code, hop->off, SITE_HOP_SIZE) ||
	       (!on && bytes_equal(code, hop->on, SITE_HOP_SIZE));
}

static int queue_change(const struct site_table *table, const struct site *site, const uint8_t *old,
                        const uint8_t *new)
{
	const struct site_hop *hop = site_hop(table, site);
	uint8_t *address = (uint8_t *)site_address(site);
	bool on = old == site->original;
	int error;

	if (hop && !may_change_hop(hop, address + hop->distance, on))
		return -EILSEQ;
	error = text_batch_queue(&batch, address, old, new, table->source->size);
	return error || !hop
	               ? error
	               : text_batch_queue(&batch, address + hop->distance, on ? hop->off : hop->on,
	                                  on ? hop->on : hop->off, SITE_HOP_SIZE);
}

static int queue_turning_off(const struct site_table *table, const struct site *site)
{
	const uint8_t *off = site->resting ? arch_site_bytes(SITE_FORM_JOINED) : site->original;
	uint8_t on[ARCH_SITE_MAX];

	if (site->patched)
		return route_of(table)->encode(table, site, on) ? queue_change(table, site, on, off)
		                                                : -ERANGE;
	if (!is_nop(table) || site->resting || arch_site_form(site->original) != SITE_FORM_SPLIT ||
	    form_now(site) != SITE_FORM_JOINED)
		return 0;
	return queue_change(table, site, arch_site_bytes(SITE_FORM_JOINED), site->original);
}

static bool is_vacant(enum arch_site_form form, unsigned flags)
{
	return !may_hold_threads(form) || batch.flags & TEXT_QUIESCENT ||
	       (form == SITE_FORM_JOINED && flags & SITE_VACATED);
}

/* Under SITE_NOWAIT, even the only thread may have been interrupted inside. */
static bool is_span_vacant(const struct site *site, unsigned flags)
{
	return !(flags & SITE_NOWAIT) && (site->span <= ARCH_INSN_ALIGN ||
	                                  batch.flags & TEXT_QUIESCENT || text_never_threaded());
}

static int queue_diversion(const struct site_table *table, struct site *site, const uint8_t *old)
{
	uint8_t on[ARCH_SITE_MAX];

	if (!route_of(table)->encode(table, site, on))
		return -ERANGE;
	site->queued = true;
	return queue_change(table, site, old, on);
}

/* A NOP's bytes are read only now, since that faults its page in. */
static int queue_turning_on(const struct site_table *table, struct site *site, unsigned flags)
{
	enum arch_site_form form;

	if (table->source->spans && !is_span_vacant(site, flags))
		return -EBUSY;
	if (!is_nop(table))
		return is_off(table, site) ? queue_diversion(table, site, site->original) : -EILSEQ;
	form = form_now(site);
	if (form == SITE_FORM_UNKNOWN)
		return -EILSEQ;
	site_keep_form(site, form);
	if (flags & SITE_JOIN && may_hold_threads(form))
		return queue_change(table, site, arch_site_bytes(form),
		                    arch_site_bytes(SITE_FORM_JOINED));
	return site->resting || is_vacant(form, flags)
	               ? queue_diversion(table, site, arch_site_bytes(form))
	               : -EBUSY;
}

static int queue_table(struct commit *commit, struct site_table *table)
{
	text_batch_expect(&batch, table->dirty_count);
	for_each_dirty_site(site, table) {
		int error = 0;

		site->queued = false;
		if (table->source->spans && !site->patched)
			site->patched = holds_jump(table, site);
		if (!site_is_wanted(site))
			error = queue_turning_off(table, site);
		else if (!site->patched)
			error = queue_turning_on(table, site, commit->flags);
		if (error && (error == -ENOMEM || !(commit->flags & SITE_BEST_EFFORT)))
			return error;
	}
	return 0;
}

/* A change that the batch left out shows in the code, so that is where the new state is read. */
static void settle_table(struct commit *commit, struct site_table *table)
{
	for_each_dirty_site(site, table) {
		site->patched = (site->patched || site->queued) && !is_off(table, site);
		if (site->patched && site->hooked)
			site_stay_joined(site);
		if (site->has_shortcut && !site->patched && !site->hooked)
			site_take_shortcut(table, site, NULL);
		commit->passed_over += site_is_turning_on(site) && !table->source->is_own;
		site->dirty = false;
	}
	table->dirty_first = table->dirty_end = table->dirty_count = table->uncopied = 0;
}

static struct site_table *chain_dirty_tables(bool nops)
{
	struct site_table *first, **link = &first;

	for (struct site_table *table = site_tables; table; table = table->next) {
		if (table->dirty_end && is_nop(table) == nops) {
			*link = table;
			link = &table->next_dirty;
		}
	}
	*link = NULL;
	return first;
}

static bool is_quiescent(const struct commit *commit)
{
	if (commit->flags & SITE_UNUSED)
		return true;
	for (const struct site_table *table = commit->dirty; table; table = table->next_dirty)
		if (!table->module->fresh)
			return text_only_thread();
	return true;
}

static bool turns_sites_on(const struct site_table *table)
{
	for_each_dirty_site(site, table)
		if (site_is_turning_on(site))
			return true;
	return false;
}

/* Nothing runs or reads what this writes until a site is on, so it need never be taken back. */
static int lay_groundwork(const struct commit *commit, unsigned text_flags)
{
	text_batch_clear(&batch);
	batch.flags = text_flags | TEXT_QUIESCENT;
	for (struct site_table *table = commit->dirty; table; table = table->next_dirty) {
		int error;

		if (!turns_sites_on(table))
			continue;
		error = site_table_prepare(table);
		if (error)
			return error;
		if (route_of(table)->queue_groundwork)
			route_of(table)->queue_groundwork(table, &batch);
	}
	return text_batch_commit(&batch);
}

/* It cannot be taken back, nor made in steps. Returns whether it has written any code. */
static bool commit_in_bulk(const struct commit *commit)
{
	bool written = false;

	if (batch.flags & TEXT_QUIESCENT && commit->flags & SITE_BEST_EFFORT &&
	    !(commit->flags & SITE_NOWAIT))
		for (struct site_table *table = commit->dirty; table; table = table->next_dirty)
			written |= is_nop(table) && turns_sites_on(table) && bulk_turn_on(table);
	return written;
}

static long commit_tables(bool nops, unsigned flags)
{
	struct commit commit = { .flags = flags,
		                 .dirty = any_dirty[nops] ? chain_dirty_tables(nops) : NULL };
	unsigned text_flags = (flags & SITE_NOWAIT ? TEXT_NOWAIT : 0) | (nops ? 0 : TEXT_SWAP);
	bool written;
	int error;

	any_dirty[nops] = commit.dirty;
	if (!commit.dirty)
		return 0;
	if (!batch.changes)
		text_batch_init(&batch, 0);
	error = lay_groundwork(&commit, text_flags);
	text_batch_clear(&batch);
	batch.flags = text_flags | TEXT_PARTIAL | (is_quiescent(&commit) ? TEXT_QUIESCENT : 0);
	written = !error && commit_in_bulk(&commit);
	for (struct site_table *table = commit.dirty; table && !error; table = table->next_dirty)
		error = queue_table(&commit, table);
	if (!error && batch.count)
		error = text_batch_commit(&batch);
	if (written && (error || batch.count == batch.left_out))
		sync_cores_or_wait();
	if (error && (nops || error == -EBUSY))
		return error;
	for (struct site_table *table = commit.dirty; table; table = table->next_dirty)
		settle_table(&commit, table);
	any_dirty[nops] = false;
	return commit.passed_over;
}

/* The others may need their pages swapped, which is not worth doing to every page with a NOP. */
long site_commit(unsigned flags)
{
	long nops = commit_tables(true, flags);
	long others = nops < 0 ? 0 : commit_tables(false, flags | SITE_BEST_EFFORT);

	return others < 0 ? others : nops + others;
}
