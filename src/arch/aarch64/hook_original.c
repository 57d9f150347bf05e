/*
 * Under BTI a function's body is no landing pad, so a pointer to it cannot be called. A stub stands
 * in for it: it lies in a page that is not guarded, and enters the body by a ret.
 */
#include <stdatomic.h>
#include <sys/auxv.h>

#include "arch_text.h"
#include "base/memory.h"
#include "hook/frame.h"
#include "text/code.h"

#define STUBS 8192 /* they fill the largest page */
#define RETURN_TO_X16 0xd65f0200U

/* Each stub loads its own entry of @bodies. An entry is taken once, and never changes. */
static struct originals {
	struct {
		uint32_t load, enter;
	} stubs[STUBS];
	_Atomic uintptr_t bodies[STUBS];
} * originals;

static bool has_bti;

void a64_originals_prepare(void)
{
	struct originals *made;

	has_bti = getauxval(AT_HWCAP2) & HWCAP2_BTI;
	made = has_bti ? memory_alloc(sizeof(*made)) : NULL;
	if (!made)
		return;
	for (size_t i = 0; i < STUBS; i++) {
		made->stubs[i].load = 0x58000010 | sizeof(made->stubs) / 4 << 5; /* ldr x16 */
		made->stubs[i].enter = RETURN_TO_X16;
	}
	if (code_map(made->stubs, made->stubs, sizeof(made->stubs)))
		memory_free(made, sizeof(*made));
	else
		originals = made;
}

void *arch_hook_original(const struct site *site)
{
	for (size_t tries = 0; originals && tries < STUBS; tries++) {
		size_t at = (site->body / 16 * EDGE_HASH_FACTOR + tries) % STUBS;
		uintptr_t body = originals->bodies[at];

		if (!body &&
		    atomic_compare_exchange_strong(&originals->bodies[at], &body, site->body))
			body = site->body;
		if (body == site->body)
			return &originals->stubs[at];
	}
	return has_bti && arch_code_protection((void *)site->body) ? NULL : (void *)site->body;
}
