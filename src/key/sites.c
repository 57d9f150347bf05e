/* The code that tests keys. What a site should hold follows from its key; nothing is remembered. */
#include <errno.h>

#include "base/log.h"
#include "base/string.h"
#include "key/key.h"
#include "module/item.h"
#include "text/text.h"

/* Has room for every site, so that turning a key off needs no memory. */
static struct text_batch batch;

static struct module_table sites_of(const struct module *module)
{
	return module_table(module, LATENT_NOTE_KEY_SITES, LATENT_KEY_SITE_VERSION);
}

static size_t count_sites(struct module_table table)
{
	return ((uintptr_t)table.stop - (uintptr_t)table.start) / sizeof(struct latent_key_site);
}

static void queue_site(const struct latent_key_site *site, bool on)
{
	uint8_t *code = offset_target(&site->code);
	uint8_t nop[ARCH_BRANCH_SIZE], jump[ARCH_BRANCH_SIZE];
	bool jumps = on == site->jump_when;

	arch_make_nop(nop, sizeof(nop));
	if (!arch_make_jump(jump, code, offset_target(&site->target)) && jumps) {
		text_batch_fail(&batch, -ERANGE, code);
		return;
	}
	/* Other bytes than the expected ones are a debugger's, and the commit refuses them. */
	if (jumps && !bytes_equal(code, jump, sizeof(jump)))
		text_batch_queue(&batch, code, arch_is_nop(code) ? code : nop, jump, sizeof(jump));
	else if (!jumps && !arch_is_nop(code))
		text_batch_queue(&batch, code, jump, nop, sizeof(nop));
}

static void queue_module(const struct module *module, bool every_key)
{
	struct module_table table = sites_of(module);
	const struct latent_key_site *sites = table.start;

	for (size_t i = 0, count = count_sites(table); i < count; i++) {
		if (!sites[i].code)
			continue;

		const struct latent_key *key = *(struct latent_key **)offset_target(&sites[i].key);

		/* A weak key may be missing. */
		if (key && (every_key || key_flips(key)))
			queue_site(&sites[i], key->staged);
	}
}

static int commit(unsigned flags)
{
	batch.flags = flags;

	int err = batch.count || batch.error ? text_batch_commit(&batch) : 0;

	if (err || (batch.count && batch.left_out))
		log_warning("cannot patch the test of a key at %p: error %d", batch.culprit, err);
	text_batch_clear(&batch);
	return err;
}

int key_sites_flip(bool may_wait)
{
	for_each_module(module)
		queue_module(module, false);
	return commit(may_wait ? 0 : TEXT_NOWAIT);
}

void key_sites_adopt(struct module *module)
{
	size_t total = 0;

	if (!sites_of(module).start)
		return;
	if (!batch.changes)
		text_batch_init(&batch, 0);
	for_each_module(each)
		total += count_sites(sites_of(each));
	if (text_batch_reserve(&batch, total))
		text_batch_clear(&batch);
	queue_module(module, true);
	commit(TEXT_PARTIAL | (module->fresh ? TEXT_QUIESCENT : 0));
}
