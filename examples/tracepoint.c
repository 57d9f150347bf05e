/*
 * An event that the program itself, the recorder or a debugger can listen to.
 *
 *	latent cc gcc -O2 tracepoint.c -o tracepoint
 *	./tracepoint
 *	latent record -T 'db:*' ./tracepoint && latent replay
 */
#include <latent/tracepoint.h>
#include <stdio.h>

LATENT_DEFINE_TRACEPOINT(db, query, (long, id), (const char *, text));

static void run_query(long id, const char *text)
{
	latent_trace(db, query, id, text);
}

static void log_query(void *file, long id, const char *text)
{
	fprintf(file, "query %ld: %s\n", id, text);
}

int main(void)
{
	run_query(1, "begin");
	if (latent_tracepoint_register(db, query, log_query, stdout))
		return 1;
	run_query(2, "select 1");
	if (latent_tracepoint_unregister(db, query, log_query, stdout))
		return 1;
	run_query(3, "commit");
	return 0;
}
