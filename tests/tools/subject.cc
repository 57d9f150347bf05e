/* A program to look at with other tools. Its argument names the fault to commit, if any. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

#ifdef RECORDS_ITSELF
#include <latent/record.h>
#endif

static const char *fault = "";
static volatile int shared;
static void *volatile kept;

extern "C" KEEP int inner(int value)
{
	int result = value * 2; /* in inner */

	if (!strcmp(fault, "overflow")) {
		volatile char *bytes = static_cast<char *>(kept = malloc(4));

		bytes[4] = 1;
	}
	if (!strcmp(fault, "leak"))
		for (int i = 0; i < 10; i++)
			kept = malloc(77);
	if (!strcmp(fault, "spin"))
		for (long i = 0; i < 100000000; i++)
			BARRIER();
	if (value < 0)
		throw value;
	return result;
}

extern "C" KEEP int outer(int value)
{
	int first = inner(value);  /* first call */
	int second = inner(first); /* second call */

	return first + second; /* sum */
}

extern "C" KEEP void *racer(void *unused)
{
	if (!strcmp(fault, "race"))
		shared = shared + 1;
	return unused;
}

/* NOLINTNEXTLINE(bugprone-exception-escape): only a negative value is thrown. */
int main(int argc, char **argv)
{
	pthread_t threads[2];

#ifdef RECORDS_ITSELF
	CHECK_EQ(latent_record_start(nullptr), 0);
#endif
	if (argc > 1)
		fault = argv[1];
	CHECK_EQ(outer(1), 6);
	try {
		outer(-1);
	} catch (int value) {
		printf("caught %d\n", value);
	}
	for (pthread_t &thread : threads)
		CHECK_EQ(pthread_create(&thread, nullptr, racer, nullptr), 0);
	for (pthread_t thread : threads)
		CHECK_EQ(pthread_join(thread, nullptr), 0);
#ifdef RECORDS_ITSELF
	CHECK_EQ(latent_record_snapshot("trace.latent"), 0);
#endif
}
