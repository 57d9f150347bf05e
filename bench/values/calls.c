/* calls COUNT: prints the nanoseconds that one call of serve() takes. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

struct word {
	const char *text;
};

struct request {
	int size, kind;
	struct word **words;
};

__attribute__((noipa)) long serve(const struct request *r, long n)
{
	return n + r->size;
}

/* Far enough from the others not to be read along with them. */
static void *apart(void)
{
	void *memory = calloc(1, 256);

	if (!memory)
		abort();
	return memory;
}

int main(int argc, char **argv)
{
	static struct request *r;
	long count = argc > 1 ? atol(argv[1]) : 1;
	struct timespec start, end;

	r = apart();
	r->words = apart();
	r->words[0] = apart();
	r->words[0]->text = "a word of some length";
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (long n = 0; n < count; n++)
		serve(r, n);
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%f\n",
	       ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
	               (double)count);
	return 0;
}
