/*
 * A library to preload: every Nth call of some functions returns -1 with errno EIO.
 *
 *	latent cc gcc -O2 -shared -fPIC examples/hook_inject.c -o inject.so
 *	FAIL_PATTERN='save_*' FAIL_EVERY=3 LD_PRELOAD=./inject.so ./prog
 */
#include <latent/hook.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned long every;

static void maybe_fail(struct latent_frame *frame, void *data)
{
	atomic_ulong *calls = data;

	if (++*calls % every == 0) {
		latent_frame_set_errno(frame, EIO);
		latent_frame_return(frame, (uintptr_t)-1);
	}
}

__attribute__((constructor)) static void start_failing(void)
{
	static atomic_ulong calls;
	const char *period = getenv("FAIL_EVERY");
	struct latent_hook_opts opts = {
		.size = sizeof(opts),
		.pattern = getenv("FAIL_PATTERN"),
		.on_entry = maybe_fail,
		.data = &calls,
		.flags = LATENT_HOOK_PENDING, /* they may be in a plugin */
	};
	struct latent_hook *hook;
	int error;

	every = period ? strtoul(period, NULL, 10) : 0;
	error = every ? latent_hook_attach(&opts, &hook) : -EINVAL;
	if (error)
		fprintf(stderr, "inject: %s; check FAIL_PATTERN and FAIL_EVERY\n",
		        strerror(-error));
}
