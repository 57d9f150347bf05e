/* Keys, calls and tracepoints that a library defines, and that a program and a plugin use. */
#ifndef SHARED_H
#define SHARED_H

#include <latent/call.h>
#include <latent/key.h>
#include <latent/tracepoint.h>

#include "check.h"

LATENT_API_BEGIN

LATENT_DECLARE_KEY(starts_off);
LATENT_DECLARE_KEY(starts_on);
LATENT_DECLARE_CALL(scale, int(int));
LATENT_DECLARE_TRACEPOINT(shared, event, (long, id), (const char *, text));

/* What one module sees: each of these uses all of the above once. */
struct view {
	int keys, scaled;
};

struct view library_view(long id);
struct view plugin_view(long id);
extern struct view plugin_first_view;

LATENT_API_END

#define VIEW_KEYS(off, on) (((off) ? 3 : 0) | ((on) ? 12 : 0))

#ifdef __cplusplus
/* Every file has copies of these, of which the linker keeps one. */
template <int bit> __attribute__((noinline)) int template_keys()
{
	return (latent_unlikely(starts_on) ? bit : 0) | (latent_likely(starts_on) ? 2 * bit : 0);
}

__attribute__((noinline)) inline int inline_keys()
{
	return (latent_unlikely(starts_off) ? 1 : 0) | (latent_likely(starts_off) ? 2 : 0);
}
#endif

static inline struct view view_here(long id)
{
	struct view view = { 0, latent_call(scale)(10) };

	view.keys |= latent_unlikely(starts_off) ? 1 : 0;
	view.keys |= latent_likely(starts_off) ? 2 : 0;
	view.keys |= latent_unlikely(starts_on) ? 4 : 0;
	view.keys |= latent_likely(starts_on) ? 8 : 0;
#ifdef __cplusplus
	CHECK_EQ(inline_keys() | template_keys<4>(), view.keys);
#endif
	latent_trace(shared, event, id, "text");
	return view;
}

#endif
