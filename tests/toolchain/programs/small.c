/* Needs no headers, so that it compiles quickly. */
__attribute__((noinline)) int twice(int x)
{
	__asm__ volatile("" : "+r"(x));
	return 2 * x;
}

int main(void)
{
	return twice(21) != 42;
}
