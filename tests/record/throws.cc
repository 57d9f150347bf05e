/*
 * Throws through frames with and without destructors, into the frame just above
 * and into a far one.
 */
#include "check.h"

static int destroyed;

struct Guard {
	~Guard()
	{
		destroyed++;
	}
};

extern "C" KEEP void thrower(int code)
{
	throw code;
}

extern "C" KEEP void passage(int left, int code)
{
	Guard guard;

	if (left)
		passage(left - 1, code);
	else
		thrower(code);
}

extern "C" KEEP int catcher(int depth)
{
	try {
		if (depth)
			passage(depth - 1, depth);
		else
			thrower(0);
	} catch (int code) {
		return code;
	}
	return -1;
}

int main()
{
	for (int depth = 0; depth < 5; depth++)
		CHECK_EQ(catcher(depth), depth);
	CHECK_EQ(destroyed, 10);
}
