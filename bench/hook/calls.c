/*
 * What a call costs with some hooks on its function (relevant) and some on another (irrelevant).
 * Prints "FORM RELEVANT IRRELEVANT nanoseconds".
 */
#include <latent/hook.h>
#include <stdlib.h>

#include "../loop.h"

static const int counts[] = { 0, 1, 2, 10, 100 };
#define COUNTS (sizeof(counts) / sizeof(counts[0]))

__attribute__((weak)) void irrelevant(void)
{
}

static void nothing(struct latent_frame *frame, void *data)
{
	(void)frame, (void)data;
}

static void attach(struct latent_hook **hooks, int count, const void *function,
                   struct latent_hook_opts opts)
{
	opts.size = sizeof(opts);
	opts.addresses = &function;
	opts.address_count = 1;
	opts.on_entry = nothing;
	while (count--)
		if (latent_hook_attach(&opts, hooks++))
			abort();
}

static void measure(const char *form, struct latent_hook_opts opts, int on, int off)
{
	struct latent_hook *hooks[200];

	attach(hooks, on, relevant, opts);
	attach(hooks + on, off, irrelevant, opts);
	printf("%s %d %d %.3f\n", form, on, off, nanoseconds_per_call(100000 / (1 + on / 4)));
	for (int i = 0; i < on + off; i++)
		latent_hook_detach(hooks[i]);
}

int main(void)
{
	nanoseconds_per_call(2000000);
	for (size_t on = 0; on < COUNTS; on++) {
		for (size_t off = 0; off < COUNTS; off++) {
			measure("fast", (struct latent_hook_opts){ .flags = LATENT_HOOK_FAST },
			        counts[on], counts[off]);
			measure("safe", (struct latent_hook_opts){ 0 }, counts[on], counts[off]);
		}
	}
	measure("exit", (struct latent_hook_opts){ .on_exit = nothing }, 1, 0);
	measure("full", (struct latent_hook_opts){ .flags = LATENT_HOOK_FULL }, 1, 0);
	return 0;
}
