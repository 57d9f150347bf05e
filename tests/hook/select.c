/* Choosing functions, several hooks on one, and what bad options get. */
#include <stdlib.h>

#include "common.h"

KEEP int parse_one(int x)
{
	return x + 1;
}

KEEP int parse_two(int x)
{
	return x + 2;
}

KEEP int other(int x)
{
	return x + 3;
}

extern int other_alias(int x) __attribute__((alias("other")));

static long hits;

/* A digit for each function: how many callbacks one call of it runs. */
static long probe(void)
{
	int (*const functions[])(int) = { parse_one, parse_two, other };
	long digits = 0;

	for (int i = 0; i < 3; i++) {
		hits = 0;
		CHECK_EQ(functions[i](10), 11 + i);
		digits = digits * 10 + hits;
	}
	return digits;
}

static void expect(struct latent_hook_opts opts, long digits)
{
	struct latent_hook *hook = attach_with(opts, 0);

	CHECK_EQ(probe(), digits);
	DETACH(hook);
	CHECK_EQ(probe(), 0);
}

static void selections(void)
{
	const void *addresses[] = { other, parse_one };
	struct latent_hook_opts opts = options("parse_*", count, NULL, &hits);
	unsigned char before[16];

	memcpy(before, parse_one, sizeof(before));
	expect(opts, 110);
	CHECK(!memcmp(before, (const unsigned char *)parse_one, sizeof(before)));
	opts.exclude = "*_two";
	expect(opts, 100);
	expect(options("parse_two,other_alias", count, NULL, &hits), 11);
	expect(options("other@*select*", count, NULL, &hits), 1);

	opts = options(NULL, count, NULL, &hits);
	opts.addresses = addresses;
	opts.address_count = 2;
	expect(opts, 101);
	opts.pattern = "parse_two";
	expect(opts, 111);
	opts.exclude = "other_alias";
	expect(opts, 110);
}

static void updates(void)
{
	struct latent_hook *hook = attach("parse_*", count, NULL, &hits);
	struct latent_hook_opts opts = options("parse_two,other", NULL, NULL, NULL);

	CHECK_EQ(sites_of(hook), 2);
	CHECK_EQ(latent_hook_update(hook, &opts), 0);
	CHECK_EQ(probe(), 11);
	opts.pattern = "nothing";
	CHECK_EQ(latent_hook_update(hook, &opts), -ENOENT);
	CHECK_EQ(probe(), 11);
	opts.flags = LATENT_HOOK_PENDING;
	CHECK_EQ(latent_hook_update(hook, &opts), 0);
	CHECK_EQ(probe(), 0);
	CHECK_EQ(sites_of(hook), 0);
	DETACH(hook);
	CHECK_EQ(latent_hook_update(hook, &opts), -EINVAL);
	CHECK_EQ(latent_hook_detach(hook), -EINVAL);
	CHECK_EQ(latent_hook_detach(NULL), -EINVAL);
}

static char trail[16];

static void note(struct latent_frame *frame, void *data)
{
	const char *letters = data;

	trail[strlen(trail)] = letters[latent_frame_flags(frame) & LATENT_FRAME_EXIT];
}

static void expect_trail(const char *want)
{
	memset(trail, 0, sizeof(trail));
	other(0);
	CHECK(!strcmp(trail, want));
}

static void priorities(void)
{
	static const int priority[] = { 0, 5, 0, -1 };
	static char letters[][3] = { "aA", "bB", "cC", "dD" };
	struct latent_hook *hooks[4];

	for (int i = 0; i < 4; i++) {
		struct latent_hook_opts opts = options("other", note, note, letters[i]);

		opts.priority = priority[i];
		hooks[i] = attach_with(opts, 0);
	}
	expect_trail("bacdDCAB");
	DETACH(hooks[0]);
	expect_trail("bcdDCB");
	DETACH(hooks[1]);
	DETACH(hooks[3]);
	expect_trail("cC");
	DETACH(hooks[2]);
	expect_trail("");
}

/* Overlapping hooks come, change and go at random; a model says what each function should have. */
static void against_a_model(void)
{
	static const char *const patterns[] = { "parse_one", "parse_*", "other,parse_two",
		                                "other" };
	static const long digits[] = { 100, 110, 11, 1 };
	struct latent_hook *hooks[9] = { 0 };
	long has[9] = { 0 }, total = 0;
	unsigned int seed = 4;

	for (int round = 0; round < 600; round++) {
		int i = rand_r(&seed) % 9, choice = rand_r(&seed) % 4;
		struct latent_hook_opts opts = options(patterns[choice], count, NULL, &hits);

		total -= has[i];
		has[i] = digits[choice];
		if (!hooks[i]) {
			hooks[i] = attach_with(opts, every_form[rand_r(&seed) % 3]);
		} else if (rand_r(&seed) % 2) {
			CHECK_EQ(latent_hook_update(hooks[i], &opts), 0);
		} else {
			DETACH(hooks[i]);
			hooks[i] = NULL;
			has[i] = 0;
		}
		total += has[i];
		CHECK_EQ(probe(), total);
	}
	for (int i = 0; i < 9; i++)
		if (hooks[i])
			DETACH(hooks[i]);
}

static void a_hundred(void)
{
	struct latent_hook *hooks[100];

	for (int i = 0; i < 100; i++)
		hooks[i] = attach("other", count, NULL, &hits);
	for (int i = 0; i < 100; i++) {
		CHECK_EQ(probe(), 100 - i);
		DETACH(hooks[i * 7 % 100]);
	}
}

#define REFUSED(error, change)                                                         \
	do {                                                                           \
		struct latent_hook_opts opts = options("parse_*", count, NULL, &hits); \
		struct latent_hook *hook = (struct latent_hook *)&hits;                \
		(change);                                                              \
		CHECK_EQ(latent_hook_attach(&opts, &hook), -(error));                  \
		CHECK(hook == (struct latent_hook *)&hits && probe() == 0);            \
	} while (0)

static void refusals(void)
{
	const void *inside[] = { other, (char *)parse_one + 1 }, *foreign[] = { &hits };
	struct latent_hook_opts good = options("other", count, NULL, &hits);
	struct latent_hook *unused;

	CHECK_EQ(latent_hook_attach(NULL, &unused), -EINVAL);
	CHECK_EQ(latent_hook_attach(&good, NULL), -EINVAL);
	REFUSED(E2BIG, opts.size = 0);
	REFUSED(E2BIG, opts.size += 8);
	REFUSED(EINVAL, opts.on_entry = NULL);
	REFUSED(EINVAL, opts.pattern = NULL);
	REFUSED(EINVAL, opts.pattern = "");
	REFUSED(EINVAL, opts.pattern = "other@");
	REFUSED(EINVAL, opts.flags = 1U << 20);
	REFUSED(EINVAL, opts.flags = LATENT_HOOK_FAST | LATENT_HOOK_FULL);
	REFUSED(EINVAL, opts.address_count = 1);
	REFUSED(ENOENT, opts.pattern = "no_such_function");
	REFUSED(ENOENT, opts.pattern = "malloc");
	REFUSED(ENOENT, opts.exclude = "parse*");
	REFUSED(ENOENT, opts.module = "libnowhere");
	REFUSED(ENXIO, (opts.addresses = inside, opts.address_count = 2));
	REFUSED(ENXIO, (opts.addresses = foreign, opts.address_count = 1));
}

static void names(void)
{
	char name[16];

	CHECK_EQ(latent_hook_name((char *)parse_two + 1, name, sizeof(name)), 0);
	CHECK(!strcmp(name, "parse_two"));
	CHECK_EQ(latent_hook_name(parse_two, name, 4), -ERANGE);
	CHECK_EQ(latent_hook_name(name, name, sizeof(name)), -ENOENT);
}

int main(void)
{
	selections();
	updates();
	priorities();
	against_a_model();
	a_hundred();
	refusals();
	names();
	return 0;
}
