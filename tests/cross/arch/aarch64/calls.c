/* Functions of each kind that needs care from the site's layout. */
#include <stdint.h>
#include <unwind.h>

#define KEEP __attribute__((noinline))

static volatile int sink;

KEEP static int leaf(int x)
{
	sink = x;
	return x + 1;
}

KEEP __attribute__((cold)) static int rare(int x)
{
	return leaf(x) + sink;
}

KEEP int tail(int x)
{
	return rare(x + sink);
}

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *count)
{
	(void)context;
	++*(int *)count;
	return _URC_NO_REASON;
}

/* Each level adds a frame, and another for its thunk if it is recorded. */
KEEP int frames(int depth)
{
	int count = 0;

	if (depth)
		count = frames(depth - 1);
	else
		_Unwind_Backtrace(count_frame, &count);
	sink = count;
	return count;
}

int run(void)
{
	int (*volatile indirect)(int) = tail;

	for (int i = 0; i < 10; i++) {
		sink = 0;
		if (indirect(i) != 2 * i + 1)
			return 1;
	}
	return frames(4) < frames(0) + 4 ? 2 : 0;
}
