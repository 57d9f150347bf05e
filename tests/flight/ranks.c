/*
 * Functions that hold very different times for their calls. Then, for as many seconds as the
 * argument says, the hottest of them is called seldom.
 */
#include <stdlib.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline, weak))
#define NO_TAIL_CALL() __asm__ volatile("")

FUNCTION void tiny(void)
{
	NO_TAIL_CALL();
}

FUNCTION void inner(void)
{
	unsigned long number = 3;

	for (int i = 0; i < 500; i++) {
		__asm__ volatile("" : "+r"(number));
		number *= number;
	}
	for (int i = 0; i < 20; i++)
		tiny();
}

FUNCTION void item(void)
{
	inner();
	NO_TAIL_CALL();
}

FUNCTION void outer(void)
{
	item();
	NO_TAIL_CALL();
}

FUNCTION void forward(void)
{
	outer();
}

FUNCTION void batch(void)
{
	for (int i = 0; i < 200; i++)
		forward();
}

FUNCTION void cool(void)
{
	for (int i = 0; i < 10; i++)
		tiny();
	usleep(1000);
}

int main(int argc, char **argv)
{
	for (int i = 0; i < 2000; i++)
		batch();
	for (long left = argc > 1 ? 1000 * strtol(argv[1], NULL, 10) : 0; left; left--)
		cool();
	return 0;
}
