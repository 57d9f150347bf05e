/* storm MS...: a request that sleeps for each time, in turn. With "endless", short ones for ever.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((noinline, weak)) void request(long ms)
{
	usleep((useconds_t)ms * 1000);
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	puts("ready");
	fflush(stdout);
	while (argc > 1 && !strcmp(argv[1], "endless"))
		request(1);
	for (int i = 1; i < argc; i++)
		request(strtol(argv[i], NULL, 10));
	return 0;
}
