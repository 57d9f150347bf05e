/* A computed goto with more targets than a call may hold. */
#include "support.h"

#define EIGHT(m, n) m(n##0) m(n##1) m(n##2) m(n##3) m(n##4) m(n##5) m(n##6) m(n##7)
#define OPERATIONS(m) EIGHT(m, 0) EIGHT(m, 01) EIGHT(m, 02) EIGHT(m, 03) EIGHT(m, 04)
#define COUNT 40
#define LABEL(n) &&operation_##n,
#define BODY(n)                                              \
	operation_##n : value = value * (2 * (n) + 3) + (n); \
	continue;

KEEP unsigned long run(long steps)
{
	static const void *const labels[] = { OPERATIONS(LABEL) };
	unsigned long value = 0;

	for (long i = 0; i < steps; i++) {
		goto *labels[i % COUNT];
		OPERATIONS(BODY)
	}
	return value;
}

static int count_targets(const struct latent_promote_site *site, void *count)
{
	*(size_t *)count += site->target_count;
	return site->backed_off;
}

int main(void)
{
	unsigned long expected = 0;
	size_t count = 0;

	for (unsigned long i = 0; i < 4UL * PLENTY; i++)
		expected = expected * (2 * (i % COUNT) + 3) + i % COUNT;
	CHECK_EQ(run(4L * PLENTY), expected);
	CHECK_EQ(latent_promote_each(count_targets, &count), 0);
	printf("%zu\n", count);
	return 0;
}
