/* Static calls. All but call_start() need the patching lock. */
#ifndef CALL_CALL_H
#define CALL_CALL_H

#include <latent/call.h>

#include "module/module.h"

struct text_batch;

void call_start(void);

/* @target may be NULL. A failure changes nothing. */
int call_retarget(struct latent_call *call, latent_function target);

/* trampolines.c, or runtime/arch/generic/plain.c on a CPU whose code is not patched. */

/* Aims the trampolines of a new module at their calls' targets. */
void trampolines_adopt(struct module *module);

/* Aims every trampoline of @call at @target, all or none. */
int trampolines_aim(const struct latent_call *call, latent_function target);

/* sites.c: adds the branches to @trampoline, where the module lists them, to the same batch. */
void call_sites_queue(struct text_batch *batch, const struct module *module,
                      const struct latent_trampoline *trampoline, latent_function target);

#endif
