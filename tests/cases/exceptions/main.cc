/* Throws through forty frames that each own a guard object, catching and
   rethrowing at every tenth frame. */
#include <stdio.h>
#include <unistd.h>

#include "check.h"

static int live, relays;

extern "C" KEEP void released(int level)
{
	CHECK(live == level);
	live--;
}

struct Guard {
	int level;
	Guard() : level(++live)
	{
	}
	~Guard()
	{
		released(level);
	}
};

extern "C" KEEP int descend(int left, int code)
{
	Guard g;
	if (left == 0)
		throw code;
	if (left % 10)
		return descend(left - 1, code) + 1;
	try {
		return descend(left - 1, code) + 1;
	} catch (int) {
		relays++;
		throw;
	}
}

extern "C" KEEP int attempt(int code)
{
	try {
		descend(40, code);
	} catch (int got) {
		return got;
	}
	return -1;
}

int main()
{
	for (int i = 0; i < 100; i++)
		CHECK(attempt(i) == i && live == 0);
	CHECK(relays == 400);
	printf("%d rethrows\n", relays);
}
