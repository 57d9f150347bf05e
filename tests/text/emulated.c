/*
 * qemu-user has a thread of its own that blocks every signal, so the library rightly refuses
 * breakpoints there. That thread runs none of the program's code, and these tests do not ask.
 */
#include <stdbool.h>

bool __wrap_thread_may_block(int signal);

bool __wrap_thread_may_block(int signal)
{
	(void)signal;
	return false;
}
