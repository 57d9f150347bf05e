/* Functions with several symbols. gcc merges left() and right() itself, and lld does for clang. */
#define KEEP __attribute__((noinline))

volatile int sink;

KEEP int store_impl(int x)
{
	return sink = x;
}

int store(int x) __attribute__((weak, alias("store_impl")));

KEEP static void left(int x)
{
	sink = x * 3;
}

KEEP static void right(int x)
{
	sink = x * 3;
}

int main(int argc, char **argv)
{
	(void)argv;
	left(argc);
	right(argc);
	return store(0);
}
