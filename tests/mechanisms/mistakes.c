/* Compiles as it is, in C and C++, and must not with any MISTAKE from 1 to 3. */
#include <latent/latent.h>

int right(int number);
int wrong(long number);
void right_probe(void *data, long id);
void wrong_probe(void *data, int id);

LATENT_DECLARE_CALL(step, right);
LATENT_DEFINE_CALL(step, right);
LATENT_DECLARE_TRACEPOINT(db, query, (long, id));
LATENT_DEFINE_TRACEPOINT(db, query, (long, id));

int use(void)
{
#if MISTAKE == 1
	latent_call_update(step, wrong);
#elif MISTAKE == 2
	latent_tracepoint_register(db, query, wrong_probe, NULL);
#elif MISTAKE == 3
	latent_trace(db, query);
#endif
	latent_trace(db, query, 1);
	return latent_call_update(step, right) +
	       latent_tracepoint_register(db, query, right_probe, NULL);
}
