/* Adds twenty by way of a private helper. */

static __attribute__((noinline, used)) int helper(int x)
{
	__asm__ volatile("" : "+r"(x));
	return x + 10;
}
static int (*volatile use)(int) = helper;

#ifdef __cplusplus
extern "C"
#endif
	int
	from_left(int x)
{
	return use(use(x));
}
