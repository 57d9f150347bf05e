/* Each module that declares a call has a trampoline for it, which starts with one direct jump. */
#include "base/log.h"
#include "base/string.h"
#include "call/call.h"
#include "module/item.h"
#include "text/text.h"

static const void *destination(const struct latent_trampoline *trampoline, latent_function target)
{
	if (!target)
		return offset_target(&trampoline->nothing);
	if (arch_in_reach(offset_target(&trampoline->code), (const void *)target))
		return (const void *)target;
	return offset_target(&trampoline->far);
}

static void queue_trampoline(struct text_batch *batch, const struct module *module,
                             const struct latent_trampoline *trampoline, latent_function target)
{
	uint8_t *code = offset_target(&trampoline->code);
	uint8_t jump[ARCH_BRANCH_SIZE];

	arch_make_jump(jump, code, destination(trampoline, target));
	/* Anything but a jump is a debugger's, and the commit refuses it for not being this one. */
	if (!bytes_equal(code, jump, sizeof(jump)))
		text_batch_queue(batch, code, arch_is_jump(code) ? code : jump, jump, sizeof(jump));
	call_sites_queue(batch, module, trampoline, target);
}

/* With @call NULL, each trampoline goes to its own call's target. */
static void queue_module(struct text_batch *batch, const struct module *module,
                         const struct latent_call *call, latent_function target)
{
	struct module_table table =
		module_table(module, LATENT_NOTE_TRAMPOLINES, LATENT_TRAMPOLINE_VERSION);

	for (const struct latent_trampoline *each = table.start;
	     (uintptr_t)each + sizeof(*each) <= (uintptr_t)table.stop; each++) {
		if (!each->call)
			continue;
		/* A tracepoint's call has no `jump` until its first probe. */
		if (each->call == call)
			queue_trampoline(batch, module, each, target);
		else if (!call && each->call->jump)
			queue_trampoline(batch, module, each, each->call->target);
	}
}

static int commit(struct text_batch *batch)
{
	int err = batch->count || batch->error ? text_batch_commit(batch) : 0;

	if (err)
		log_warning("cannot patch a static call at %p: error %d", batch->culprit, err);
	text_batch_free(batch);
	return err;
}

int trampolines_aim(const struct latent_call *call, latent_function target)
{
	struct text_batch batch;

	text_batch_init(&batch, 0);
	for_each_module(module)
		queue_module(&batch, module, call, target);
	return commit(&batch);
}

/* If this fails the trampolines still work, by the far way. */
void trampolines_adopt(struct module *module)
{
	struct text_batch batch;

	text_batch_init(&batch, TEXT_PARTIAL | (module->fresh ? TEXT_QUIESCENT : 0));
	queue_module(&batch, module, NULL, NULL);
	commit(&batch);
}
