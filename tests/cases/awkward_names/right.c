/* Subtracts one by way of a private helper. */

static __attribute__((noinline, used)) int helper(int x)
{
	__asm__ volatile("" : "+r"(x));
	return x - 1;
}
static int (*volatile use)(int) = helper;

#ifdef __cplusplus
extern "C"
#endif
	int
	from_right(int x)
{
	return use(x);
}
