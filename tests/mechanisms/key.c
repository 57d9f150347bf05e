#include <errno.h>
#include <latent/key.h>
#include <string.h>
#include <sys/wait.h>

#include "stress.h"

LATENT_DEFINE_KEY(net_rx, false);
LATENT_DEFINE_KEY(net_tx, true);
LATENT_DEFINE_KEY(disk, false);

KEEP int keys(void)
{
	CHECK_EQ(latent_unlikely(net_rx), latent_likely(net_rx));
	CHECK_EQ(latent_unlikely(net_tx), latent_likely(net_tx));
	CHECK_EQ(latent_unlikely(disk), latent_key_enabled(&disk));
	return (latent_unlikely(net_rx) ? 100 : 0) + (latent_likely(net_tx) ? 10 : 0) +
	       (latent_unlikely(disk) ? 1 : 0);
}

static void test_switch(void)
{
	CHECK_EQ(keys(), 10);
	for (int twice = 0; twice < 2; twice++) {
		CHECK_EQ(latent_key_enable(&disk), 0);
		CHECK_EQ(latent_key_disable(&net_tx), 0);
		CHECK_EQ(keys(), 1);
	}
	CHECK_EQ(latent_key_disable(&disk), 0);
	CHECK_EQ(keys(), 0);
	CHECK_EQ(latent_key_enable(NULL), -EINVAL);
}

static void test_references(void)
{
	CHECK_EQ(latent_key_dec(&disk), -ERANGE);
	CHECK_EQ(latent_key_inc(&disk), 0);
	CHECK_EQ(latent_key_inc(&disk), 0);
	CHECK_EQ(latent_key_dec(&disk), 0);
	CHECK_EQ(latent_key_disable(&disk), 0);
	CHECK_EQ(keys(), 1);
	CHECK_EQ(latent_key_enable(&disk), 0);
	CHECK_EQ(latent_key_dec(&disk), 0);
	CHECK_EQ(latent_key_dec(&disk), -ERANGE);
	CHECK_EQ(keys(), 1);
	CHECK_EQ(latent_key_disable(&disk), 0);
	CHECK_EQ(keys(), 0);
}

static void test_many(void)
{
	struct latent_key_change changes[] = {
		{ &net_rx, true }, { &disk, true }, { &net_tx, true },
		{ &disk, false },  { NULL, true },
	};

	CHECK_EQ(latent_key_set_many(changes, 5), -EINVAL);
	CHECK_EQ(keys(), 0);
	CHECK_EQ(latent_key_set_many(changes, 4), 0);
	CHECK_EQ(keys(), 110);
	CHECK_EQ(latent_key_set_matching("net_*@no-such-module", false), -ENOENT);
	CHECK_EQ(latent_key_set_matching("net_?x@test-*", false), 0);
	CHECK_EQ(keys(), 0);
}

static int enable_visited(const struct latent_key_info *info, void *count)
{
	CHECK(!info->on && !strncmp(info->name, "net_", 4) && strstr(info->module, "/test-"));
	++*(int *)count;
	return latent_key_enable(info->key);
}

static int stop_visiting(const struct latent_key_info *info, void *count)
{
	(void)info;
	return ++*(int *)count;
}

static void test_list(void)
{
	int count = 0;

	CHECK_EQ(latent_key_list("net_*", enable_visited, &count), 0);
	CHECK_EQ(count, 2);
	CHECK_EQ(keys(), 110);
	CHECK_EQ(latent_key_list(NULL, stop_visiting, &count), 3);
}

/* Odd while `disk` changes. Otherwise its second bit is what every site must say. */
static atomic_uint phase;

#define FOUR(x) x x x x
#define TWO_SITES on += latent_unlikely(disk) ? 2 : 1, on -= latent_likely(disk) ? 1 : 0,

/* The code between them has an odd size, which walks the sites through the alignments. */
/* NOLINTNEXTLINE(readability-function-size) */
KEEP int count_sites_on(void)
{
	volatile long on = 0;

	return FOUR(FOUR(FOUR(TWO_SITES)))(int) on;
}

/*
 * A function of its own, for QEMU: it runs a translated block to its end even after a core sync, so
 * the site must not share one with the load of the phase.
 */
KEEP bool disk_is_on(void)
{
	return latent_unlikely(disk);
}

static void lap(void)
{
	unsigned before = phase;
	bool on = disk_is_on();
	int count = count_sites_on();

	if (before == phase && before % 2 == 0)
		CHECK(on == (before / 2 % 2) && count == 64);
}

static void flip(unsigned number)
{
	phase++;
	CHECK_EQ(number % 2 ? latent_key_disable(&disk) : latent_key_enable(&disk), 0);
	phase++;
}

static void hold_reference(void)
{
	CHECK_EQ(latent_key_inc(&net_rx), 0);
	CHECK(latent_unlikely(net_rx));
	CHECK_EQ(latent_key_dec(&net_rx), 0);
}

/* The other threads are nearly always inside the library. */
static void fork_and_patch(unsigned number)
{
	int status;

	if (number % 8) {
		hold_reference();
		return;
	}
	if (!fork()) {
		hold_reference();
		_exit(0);
	}
	CHECK(wait(&status) > 0 && status == 0);
}

int main(void)
{
	test_switch();
	test_references();
	test_many();
	test_list();
	stress(lap, flip);
	CHECK_EQ(latent_key_disable(&net_rx), 0);
	stress(hold_reference, fork_and_patch);
	CHECK(!latent_unlikely(net_rx));
	return 0;
}
