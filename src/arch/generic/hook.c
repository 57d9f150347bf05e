/* Without sites there are no hooks. No callback ever runs, so there is no frame to ask about. */
#include <latent/hook.h>

#include "base/forward.h"

#undef latent_hook_attach

#define REFUSE(type, result, name, parameters, ...) \
	type name parameters                        \
	{                                           \
		FORWARD(name, __VA_ARGS__);         \
		return result;                      \
	}

/* clang-format off */
REFUSE(int, -ENOTSUP, latent_hook_attach,
       (const struct latent_hook_opts *opts, struct latent_hook **hook), opts, hook)
REFUSE(int, -ENOTSUP, latent_hook_update,
       (struct latent_hook *hook, const struct latent_hook_opts *opts), hook, opts)
REFUSE(int, -ENOTSUP, latent_hook_detach, (struct latent_hook *hook), hook)
REFUSE(int, -ENOTSUP, latent_hook_count,
       (const struct latent_hook *hook, size_t *count), hook, count)
REFUSE(int, -ENOTSUP, latent_hook_name,
       (const void *address, char *name, size_t size), address, name, size)

REFUSE(unsigned int, 0, latent_frame_flags, (const struct latent_frame *frame), frame)
REFUSE(void *, NULL, latent_frame_function, (const struct latent_frame *frame), frame)
REFUSE(void *, NULL, latent_frame_caller, (const struct latent_frame *frame), frame)
REFUSE(uintptr_t, 0, latent_frame_stack, (const struct latent_frame *frame), frame)
REFUSE(void *, NULL, latent_frame_original, (const struct latent_frame *frame), frame)
REFUSE(int, 0, latent_frame_errno, (const struct latent_frame *frame), frame)
REFUSE(int, -ENOTSUP, latent_frame_set_errno, (struct latent_frame *frame, int value), frame, value)
REFUSE(int, -ENOTSUP, latent_frame_return,
       (struct latent_frame *frame, uintptr_t value), frame, value)
REFUSE(int, -ENOTSUP, latent_frame_redirect,
       (struct latent_frame *frame, void *replacement), frame, replacement)
REFUSE(void *, NULL, latent_frame_slot,
       (struct latent_frame *frame, enum latent_slot kind, unsigned int index), frame, kind, index)
/* clang-format on */

void latent_hook_prepare(void)
{
	FORWARD(latent_hook_prepare);
}
