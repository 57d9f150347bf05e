/* Exit hooks leave a function's return address alone if it reads it, however it was built. */
#include <stdio.h>

#include "common.h"

static void *volatile seen;
static int entries, exits;

KEEP void reads_at_once(void)
{
	seen = __builtin_return_address(0);
}

KEEP void reads_by_tail_call(void)
{
	reads_at_once();
}

KEEP __attribute__((cold)) void complain(void *caller)
{
	seen = caller;
}

KEEP int reads_in_cold_part(int x)
{
	char text[200];

	snprintf(text, sizeof text, "%d", x);
	if (x) {
		complain(__builtin_return_address(0));
		return text[0] + 1;
	}
	return text[0];
}

KEEP int reads_only_locals(int x)
{
	volatile long numbers[3] = { x };

	fflush(stdout);
	return (int)(numbers[0] + numbers[1] + numbers[2]);
}

static void on_enter(struct latent_frame *frame, void *data)
{
	(void)frame, (void)data;
	entries++;
}

static void on_leave(struct latent_frame *frame, void *data)
{
	(void)frame, (void)data;
	exits++;
}

static void check_caller_is_main(void)
{
	char name[16];

	CHECK(!latent_hook_name(seen, name, sizeof name) && !strcmp(name, "main"));
	seen = NULL;
}

int main(void)
{
	attach("reads_*", on_enter, on_leave, NULL);
	reads_at_once();
	check_caller_is_main();
	reads_by_tail_call();
	check_caller_is_main();
	reads_in_cold_part(1);
	check_caller_is_main();
	CHECK_EQ(exits, 0);
	CHECK_EQ(reads_only_locals(4), 4);
	CHECK_EQ(entries, 5);
	CHECK_EQ(exits, 1);
	return 0;
}
