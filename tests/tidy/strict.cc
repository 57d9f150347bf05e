/* Expands every macro of the API, for the warnings that C++ projects turn on. */
#include <latent/latent.h>

static int plain(int x)
{
	return x;
}

static int twice(int x)
{
	return 2 * x;
}

static void nothing()
{
}

static void probe(void *, float, const char *, volatile int *)
{
}

LATENT_DEFINE_KEY(verbose, false);
LATENT_DEFINE_CALL(convert, plain);
LATENT_DEFINE_CALL(idle, nothing);
LATENT_DEFINE_NULL_CALL(absent, plain);
LATENT_DEFINE_ALTERNATIVE_CALL(chosen, plain, twice, LATENT_X86_AVX2);
LATENT_DEFINE_TRACEPOINT(db, query, (float, cost), (const char *, text), (volatile int *, place));
LATENT_DEFINE_TRACEPOINT(db, idle);

int use_all(long *count, long **pointer)
{
	long seen = 0, *old = nullptr;

	latent_trace(db, query, 1.0F, "text", nullptr);
	latent_trace(db, idle);
	latent_tracepoint_register(db, query, probe, nullptr);
	latent_tracepoint_unregister(db, query, probe, nullptr);
	latent_call_update(convert, nullptr);
	latent_call_wait(convert);
	latent_smp_add(count, 1);
	latent_smp_fetch_add(count, 1);
	latent_smp_compare_exchange(count, &seen, 1);
	latent_smp_compare_exchange(pointer, &old, nullptr);
	latent_hook_attach(nullptr, nullptr);
	if (latent_unlikely(verbose) || latent_likely(verbose) || !latent_call_target(absent))
		return latent_call_guarded(convert, 1);
	return latent_call(chosen)(2);
}
