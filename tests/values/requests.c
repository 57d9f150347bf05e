/*
 * Serves ROUNDS requests, or ten. Number 7 is slow, and makes many calls. If SHOW is defined, it
 * runs as the first request is served.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kept.h"
#include "requests.h"

struct point {
	int x, y;
};

struct {
	int limit;
	const char *name;
} config = { 12, "main" };

KEPT void step(int number)
{
	USE(number);
}

KEPT int serve(struct request *r, int n, struct point at)
{
#ifdef SHOW
	if (!n) {
		SHOW
	}
#endif
	USE(at.x + at.y + config.limit + *config.name);
	step(n);
	for (int i = 0; n == 7 && i < 50000; i++)
		step(i);
	if (n == 7)
		usleep(100000);
	served++;
	return r->count % 2;
}

KEPT long descend(int depth)
{
	long below = depth ? descend(depth - 1) : 0;

	USE(below);
	return below + 1;
}

int main(int argc, char **argv)
{
	static const char *const paths[] = { "/a", "/b \"q\"", "=1+1" };
	word_t words[] = { { "KEYS", 4 }, { "a\0b*", 4 }, { &served, 0 } };
	struct request *r = calloc(2, sizeof(*r));
	int rounds = argc > 1 ? atoi(argv[1]) : 10;

	for (int n = 0; n < rounds; n++) {
		*r = (struct request){
			.id = UINT64_MAX - (unsigned)n,
			.method = n % 2 ? PUT : GET,
			.count = n + 2,
			.words = { &words[0], &words[1], &words[2] },
			.next = n % 5 ? (void *)8 : r + 1,
			.session = the_session,
			.tag = { 'a', 'b', 'c', 'd' },
			.grid = { { 1, 2, 3 }, { 4, 5, -6 } },
			.flags = 5,
			.delta = -3,
			.weight = 0.1F,
			.price = n - 2.5,
			.path = n == 9 ? NULL : paths[n % 3],
		};
		serve(r, n, (struct point){ n % 2, -4 });
	}
	descend(5);
	free(r);
	return 0;
}
