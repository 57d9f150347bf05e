/*
 * `latent cc` lists the branches to each trampoline, so they can go straight to the target. For a
 * null target, or one out of reach, they go back to the trampoline.
 */
#include "abi/branches.h"
#include "call/call.h"
#include "module/item.h"
#include "text/text.h"

static void queue_site(struct text_batch *batch, uint8_t *site, const uint8_t *trampoline,
                       const void *old, const void *target)
{
	/* A conditional branch may be a byte longer. */
	bool direct = target && arch_in_reach(site, target) && arch_in_reach(site + 1, target);
	const void *to = direct ? target : trampoline;
	uint8_t code[ARCH_INSN_MAX];
	size_t length = arch_redirect_branch(code, site, trampoline, to);

	if (!length && old)
		length = arch_redirect_branch(code, site, old, to);
	if (length)
		text_batch_queue(batch, site, site, code, length);
}

void call_sites_queue(struct text_batch *batch, const struct module *module,
                      const struct latent_trampoline *trampoline, latent_function target)
{
	struct module_table table = module_table(module, LATENT_NOTE_BRANCHES, BRANCHES_VERSION);
	const uint8_t *code = offset_target(&trampoline->code);
	const struct branch_entry *end = table.stop;

	for (const struct branch_entry *entry = table.start; entry != end; entry++)
		if (offset_target(&entry->to) == code)
			queue_site(batch, offset_target(&entry->site), code,
			           (const void *)trampoline->call->target, (const void *)target);
}
