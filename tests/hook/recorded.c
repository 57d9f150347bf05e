/* Hooks on functions that `latent record` may be recording too. */
#include "common.h"

KEEP long leaf(long x)
{
	return x + 1;
}

KEEP long pong(long n);

KEEP long ping(long n)
{
	return n ? pong(n - 1) : 7;
}

KEEP long pong(long n)
{
	return ping(n);
}

KEEP void *who_calls(void)
{
	return __builtin_return_address(0);
}

KEEP void *lends_its_caller(void)
{
	return who_calls();
}

static long entries, exits;

static void on_entry(struct latent_frame *frame, void *data)
{
	(void)data;
	entries++;
	exits += !!(latent_frame_flags(frame) & LATENT_FRAME_NO_EXIT);
}

KEEP void run(void)
{
	char name[16];

	for (long i = 0; i < 100; i++)
		CHECK_EQ(leaf(i), i + 1);
	CHECK_EQ(ping(1000), 7);
	CHECK(!latent_hook_name(lends_its_caller(), name, sizeof(name)) && !strcmp(name, "run"));
}

int main(void)
{
	run();
	for (size_t i = 0; i < COUNT_OF(every_form); i++) {
		struct latent_hook *hook = attach_with(
			options("leaf,ping,who_calls,lends_*", on_entry, i ? count : NULL, &exits),
			every_form[i]);

		entries = exits = 0;
		run();
		CHECK(entries == 1103 && exits == (i ? entries : 0));
		DETACH(hook);
	}
	run();
	return 0;
}
