/* Every mechanism as the manual spells it, in C and C++, for the strictest of compilers. */
#include <latent/latent.h>
#include <string.h>

#include "check.h"

static size_t size_plain(const char *text)
{
	return *text != 0;
}

LATENT_DECLARE_KEY(verbose);
LATENT_DEFINE_KEY(verbose, false);
LATENT_DEFINE_CALL(size, size_plain);
LATENT_DEFINE_TRACEPOINT(db, query, (long, id), (const char *, text));
LATENT_DEFINE_TRACEPOINT(db, idle);

#ifdef __cplusplus
struct owner {
	~owner()
	{
	}
};
LATENT_DEFINE_NULL_CALL(make_owner, owner());
#endif

static void probe(void *data, long id, const char *text)
{
	*(long *)data += id + *text;
}

/* As LATENT_HOOK_FAST asks for. Nothing can be inlined here. */
__attribute__((target("general-regs-only"))) static void on_entry(struct latent_frame *frame,
                                                                  void *data)
{
	*(long *)data = (long)latent_frame_arg(frame, 0);
}

long parse_one(long number);
KEEP long parse_one(long number)
{
	return number + 1;
}

int main(void)
{
	long seen = 0;
	void *data = &seen;
	struct latent_hook_opts opts = {
		.size = sizeof opts, .pattern = "parse_*", .on_entry = on_entry, .data = data
	};
	struct latent_hook *hook;

	CHECK(!latent_unlikely(verbose) && !latent_key_enable(&verbose) && latent_likely(verbose));

	CHECK_EQ(latent_call(size)("abc"), 1);
	CHECK_EQ(latent_call_update(size, strlen), 0);
	CHECK_EQ(latent_call(size)("abc"), 3);

	CHECK_EQ(latent_tracepoint_register(db, query, probe, data), 0);
	latent_trace(db, query, 1, "a");
	latent_trace(db, idle);
	CHECK_EQ(latent_tracepoint_unregister(db, query, probe, data), 0);
	CHECK_EQ(seen, 'b');

	CHECK_EQ(latent_hook_attach(&opts, &hook), 0);
	CHECK(parse_one(7) == 8 && seen == 7);
	CHECK_EQ(latent_hook_detach(hook), 0);

	latent_smp_add(&seen, 2);
	CHECK_EQ(latent_smp_fetch_add(&seen, 1), 9);
	return 0;
}
