/*
 * A live fix: a program that loads this library has its days_in_month() replaced from then on.
 *
 *	latent cc gcc -O2 -shared -fPIC -Wl,-z,nodelete examples/hook_fix.c -o fix.so
 *	latent cc gcc -O2 examples/hook_fix_calendar.c -o calendar && ./calendar ./fix.so
 *
 * Detaching waits for callbacks, not for a replacement that is running: hence -z nodelete.
 */
#include <latent/hook.h>
#include <stdio.h>
#include <string.h>

static int (*_Atomic original)(int year, int month);

static int fixed_days_in_month(int year, int month)
{
	if (month == 2 && year % 100 == 0 && year % 400 != 0)
		return 28;
	return original(year, month);
}

static void redirect(struct latent_frame *frame, void *data)
{
	(void)data;
	if (!original)
		original = latent_frame_original(frame);
	latent_frame_redirect(frame, fixed_days_in_month);
}

__attribute__((constructor)) static void apply_fix(void)
{
	struct latent_hook_opts opts = {
		.size = sizeof(opts),
		.pattern = "days_in_month",
		.exclude = "*.*", /* a compiler's clone may take other arguments */
		.on_entry = redirect,
	};
	struct latent_hook *hook;
	int error = latent_hook_attach(&opts, &hook);

	if (error)
		fprintf(stderr, "cannot apply the fix: %s\n", strerror(-error));
}
