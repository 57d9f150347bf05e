/* A second file for small.c. */
static const char *const words[] = { "one", "two", "three" };

const char *extra(int index)
{
	return words[index];
}

/* Fails unless the loader has relocated the pointers. */
__attribute__((constructor)) static void check_words(void)
{
	volatile int index = 2;

	if (extra(index)[1] != 'h')
		__builtin_trap();
}
