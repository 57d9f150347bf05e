/* A change that cannot be made, for a breakpoint on one of its sites, changes nothing. */
#include <errno.h>
#include <latent/latent.h>
#include <sys/mman.h>

#include "check.h"

static int one(void)
{
	return 1;
}

static int two(void)
{
	return 2;
}

LATENT_DEFINE_KEY(first, false);
LATENT_DEFINE_KEY(second, false);
LATENT_DEFINE_CALL(number, one);
LATENT_DEFINE_TRACEPOINT(test, event);

extern const struct latent_key_site __start_latent_key_sites[], __stop_latent_key_sites[];
extern const struct latent_trampoline __start_latent_trampolines[], __stop_latent_trampolines[];

static int warnings, probed;

static void count_warning(enum latent_log_level level, const char *message)
{
	warnings += level == LATENT_LOG_WARNING && *message;
}

static void probe(void *data)
{
	probed += !data;
}

KEEP int run_sites(void)
{
	latent_trace(test, event);
	return (latent_unlikely(first) ? 10 : 0) + (latent_unlikely(second) ? 20 : 0) +
	       latent_call(number)();
}

/* Scrambles the first four bytes of an instruction, or puts it back. */
static void spoil(const void *code)
{
	size_t size = (size_t)getpagesize();
	char *bytes = (char *)code, *page = (char *)((uintptr_t)code / size * size);

	size = (size_t)(bytes + 4 - page);
	CHECK_EQ(mprotect(page, size, PROT_READ | PROT_WRITE | PROT_EXEC), 0);
	for (int i = 0; i < 4; i++)
		bytes[i] ^= 0x55;
	__builtin___clear_cache(bytes, bytes + 4);
	CHECK_EQ(mprotect(page, size, PROT_READ | PROT_EXEC), 0);
}

static void spoil_all_but_first(void)
{
	for (const struct latent_key_site *site = __start_latent_key_sites;
	     site != __stop_latent_key_sites; site++)
		if (site->code && *(void **)((char *)&site->key + site->key) != &first)
			spoil((const char *)&site->code + site->code);
	for (const struct latent_trampoline *each = __start_latent_trampolines;
	     each != __stop_latent_trampolines; each++)
		if (each->call == &number_latent_call)
			spoil((const char *)&each->code + each->code);
}

int main(void)
{
	latent_log_set(count_warning);
	spoil_all_but_first();
	CHECK_EQ(latent_key_set_matching("*", true), -ESTALE);
	CHECK_EQ(latent_key_inc(&second), -ESTALE);
	CHECK_EQ(latent_call_update(number, two), -ESTALE);
	CHECK_EQ(latent_tracepoint_register(test, event, probe, NULL), -ESTALE);
	CHECK_EQ(warnings, 4);
	spoil_all_but_first();

	CHECK(!latent_key_enabled(&first) && latent_call_target(number) == one);
	CHECK_EQ(latent_key_dec(&second), -ERANGE);
	CHECK_EQ(run_sites(), 1);
	CHECK_EQ(latent_key_enable(&second), 0);
	CHECK_EQ(latent_tracepoint_register(test, event, probe, NULL), 0);
	CHECK(run_sites() == 21 && probed == 1);
	return 0;
}
