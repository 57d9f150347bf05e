/*
 * A site's default code runs on any CPU, so whatever goes wrong here leaves a working program: the
 * site, or the whole module, keeps its defaults.
 */
#include "alternative/alternative.h"

#include <latent/text.h>

#include "arch_insn.h"
#include "base/log.h"
#include "base/string.h"
#include "common/macros.h"
#include "module/item.h"
#include "text/text.h"

#define TABLE_VERSION 1
#define ENTRY_ALIGN 4
#define LONGEST_SITE 1024

/*
 * Written by latent/arch/alternative_table.h. The entries of one site follow one another, the most
 * preferred last. A zero word between entries is a hole.
 */
struct alternative_entry {
	int32_t site; /* self-relative */
	uint32_t feature;
	uint32_t site_length; /* the default and its padding */
	uint32_t default_length;
	uint32_t length;
	uint8_t code[];
};

static uint8_t *site_of(const struct alternative_entry *entry)
{
	return offset_target(&entry->site);
}

/* The first entry at or after @at, or NULL. */
static const struct alternative_entry *entry_from(const void *at, const void *stop)
{
	const int32_t *word = (const int32_t *)align_up((uintptr_t)at, ENTRY_ALIGN);

	while ((const void *)word < stop && !*word)
		word++;
	return (const void *)word < stop ? (const struct alternative_entry *)word : NULL;
}

/* @entry is the choice if @chosen; else the default stays, and only its padding improves. */
static void queue_site(struct text_batch *batch, const struct alternative_entry *entry, bool chosen)
{
	uint8_t *site = site_of(entry), code[LONGEST_SITE];
	size_t length = chosen ? entry->length : entry->default_length;

	if (entry->site_length > sizeof(code)) {
		log_warning("the alternative at %p is over %d bytes long; keeping the default",
		            site, LONGEST_SITE);
		return;
	}
	/* A debugger will put back the byte that it saved, whatever surrounds it by then. */
	if (!entry->site_length || arch_has_breakpoint(site, entry->site_length))
		return;
	bytes_copy(code, chosen ? entry->code : site, length);
	if (chosen && !arch_relocate(code, length, entry->code, site)) {
		log_warning("the alternative for %p cannot be moved there; keeping the default",
		            site);
		return;
	}
	arch_fill_nops(code + length, entry->site_length - length);
	if (!bytes_equal(site, code, entry->site_length))
		text_batch_queue(batch, site, site, code, entry->site_length);
}

static void queue_table(struct text_batch *batch, struct module_table table)
{
	const struct alternative_entry *entry = entry_from(table.start, table.stop);

	while (entry) {
		const struct alternative_entry *first = entry, *best = NULL;

		/* An empty site shares its address with the next. */
		for (; entry && site_of(entry) == site_of(first) &&
		       entry->site_length == first->site_length;
		     entry = entry_from(entry->code + entry->length, table.stop))
			if (cpu_has(entry->feature))
				best = entry;
		queue_site(batch, best ? best : first, best);
	}
}

static void apply(struct module *module)
{
	struct module_table table = module_table(module, LATENT_NOTE_ALTERNATIVES, TABLE_VERSION);
	struct text_batch batch;

	if (!table.start)
		return;
	if (!module->fresh) {
		log_warning("%s keeps its default code: it is already running", module->path);
		return;
	}
	text_batch_init(&batch, TEXT_QUIESCENT);
	queue_table(&batch, table);

	int error = text_batch_commit(&batch);

	if (error)
		log_warning("%s keeps its default code: %s", module->path,
		            latent_text_strerror(error));
	text_batch_free(&batch);
}

void alternative_start(void)
{
	static struct module_watcher watcher = { .added = apply };

	cpu_read_overrides();
	module_watch(&watcher);
}
