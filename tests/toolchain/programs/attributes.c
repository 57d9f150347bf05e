/* Functions that choose their own room, and a nested one, whose site must precede every push. */
__attribute__((noinline, no_instrument_function)) int not_instrumented(int x)
{
	return x + 1;
}

__attribute__((noinline, patchable_function_entry(0))) int no_room(int x)
{
	return x + 2;
}

__attribute__((noinline, patchable_function_entry(5, 2))) int room_around_entry(int x)
{
	return x + 3;
}

__attribute__((noinline, patchable_function_entry(2))) int little_room(int x)
{
	return x + 4;
}

int main(int argc, char **argv)
{
#ifndef __clang__
	__attribute__((noipa)) int nested(void)
	{
		return argc;
	}

	argc = nested();
#endif
	(void)argv;
	return little_room(room_around_entry(no_room(not_instrumented(argc)))) != 11;
}
