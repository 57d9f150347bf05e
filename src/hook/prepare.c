/*
 * gcc's -fpatchable-function-entry=5 gives five one-byte NOPs, between which a thread can stop.
 * While none can, they are joined into one. That dirties the module's text, so it is done only in
 * programs that attach hooks.
 */
#include <latent/hook.h>

#include "arch_site.h"
#include "base/forward.h"
#include "base/log.h"
#include "module/module.h"
#include "site/site.h"
#include "text/text.h"

static void join_sites(struct site_table *table)
{
	struct text_batch batch;
	int error = 0;

	text_batch_init(&batch, TEXT_QUIESCENT | TEXT_PARTIAL);
	for_each_site(site, table) {
		uint8_t *code = (uint8_t *)site_address(site);

		if (site->patched)
			site_stay_joined(site);
		else if (arch_site_form(code) == SITE_FORM_SPLIT)
			text_batch_queue(&batch, code, arch_site_bytes(SITE_FORM_SPLIT),
			                 arch_site_bytes(SITE_FORM_NOP), ARCH_SITE_SIZE);
	}
	if (batch.count || batch.error)
		error = text_batch_commit(&batch);
	if (error)
		log_warning("cannot prepare the sites of %s: error %d", table->module->path,
		            -error);
	text_batch_free(&batch);
}

static void module_added(struct module *module)
{
	const struct module_table *note = &module->tables[LATENT_NOTE_ENTRIES];
	struct site_table *table = note->start == note->stop ? site_table_get(module) : NULL;

	if (table && table->count && (module->fresh || text_only_thread()))
		join_sites(table);
}

static int start_watching(void *unused)
{
	static struct module_watcher watcher = { .added = module_added };
	static bool watching;

	(void)unused;
	if (!watching)
		module_watch(&watcher);
	watching = true;
	return 0;
}

void latent_hook_prepare(void)
{
	FORWARD(latent_hook_prepare);
	module_run(start_watching, NULL);
}
