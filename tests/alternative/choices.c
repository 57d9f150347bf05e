/*
 * Prints which code was chosen, as C and as C++. No choice needs its feature, so the test can force
 * any. With an argument it loads that plugin, built from this file, while a thread exists.
 */
#include <dlfcn.h>
#include <latent/alternative.h>
#include <pthread.h>

#include "check.h"
#include "choices.h"

static int plain(void)
{
	return 1;
}

static int better(void)
{
	return 2;
}

static int best(void)
{
	return 3;
}

#ifdef PLUGIN
#define pick plugin_pick
#endif
#define DEFINE(name) LATENT_DEFINE_ALTERNATIVE_CALL_2(name, plain, better, GOOD, best, BEST)
#define CALL(name) latent_call(name)()

DEFINE(pick);

__attribute__((constructor)) static void print_choices(void)
{
	CHECK_EQ(three_ways(), other_file());
	CHECK_EQ(branch(0), 0);
	printf("%d %d %d %d %d\n", three_ways(), CALL(pick), load_global(), branch(3),
	       padding_is_best());
}

#ifndef PLUGIN
static void *wait_for_ever(void *unused)
{
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	CHECK(!latent_cpu_has(0) && !latent_cpu_has(60000));
	CHECK_EQ(pthread_create(&thread, NULL, wait_for_ever, NULL), 0);
	for (int round = 0; argc > 1 && round < 2; round++) {
		void *plugin = dlopen(argv[1], RTLD_NOW);

		CHECK(plugin);
		dlclose(plugin);
	}
	return 0;
}
#endif
