/*
 * Prints which code was chosen, as C and as C++. No choice needs its feature, so the test can force
 * any. With an argument it loads that plugin, built from this file, while a thread exists.
 */
#include <dlfcn.h>
#include <latent/alternative.h>
#include <pthread.h>
#include <string.h>

#include "check.h"
#include "choices.h"

static volatile int global = 40;

static int load_global(void)
{
	int value;

	__asm__(LATENT_ALTERNATIVE("xor %0, %0", "imul $2, %1, %0", LATENT_X86_ERMS)
	        : "=r"(value)
	        : "m"(global)
	        : "cc");
	return value;
}

/* One branch stays inside the replacement, one goes to its end, and one leaves it. */
static int branch(int count)
{
	__asm__ goto(LATENT_ALTERNATIVE("",
	                                "mov %0, %%ecx\n1: dec %%ecx\njg 1b\njs 2f\njmp %l1\n2:",
	                                LATENT_X86_ERMS)
	             :
	             : "r"(count)
	             : "ecx", "cc"
	             : taken);
	return 0;
taken:
	return 1;
}

static int padding_is_one_nop(void)
{
	const unsigned char *site;

	__asm__ volatile(
		"lea 1f(%%rip), %0\n1:" LATENT_ALTERNATIVE("", "mov $1, %%ecx", LATENT_X86_FSRM)
		: "=r"(site)
		:
		: "ecx");
	return memcmp(site, "\x0f\x1f\x44\x00\x00", 5) == 0;
}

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
#define DEFINE(name) \
	LATENT_DEFINE_ALTERNATIVE_CALL_2(name, plain, better, LATENT_X86_ERMS, best, LATENT_X86_ADX)
#define CALL(name) latent_call(name)()

DEFINE(pick);

__attribute__((constructor)) static void print_choices(void)
{
	CHECK_EQ(three_ways(), other_file());
	CHECK_EQ(branch(0), 0);
	printf("%d %d %d %d %d\n", three_ways(), CALL(pick), load_global(), branch(3),
	       padding_is_one_nop());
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
