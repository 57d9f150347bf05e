/*
 * A fixed call tree, for filters:
 *
 *	main
 *	  load (2 times)
 *	    parse_line (3 times)
 *	      parse_word (2 times)
 *	  wait_a_bit
 *	    doze
 */
#include <stdlib.h>
#include <time.h>

#include "check.h"

KEEP void parse_word(void)
{
	BARRIER();
}

KEEP void parse_line(void)
{
	parse_word();
	parse_word();
	BARRIER();
}

KEEP void load(void)
{
	for (int i = 0; i < 3; i++)
		parse_line();
	BARRIER();
}

KEEP void doze(void)
{
	struct timespec rest = { 0, 300000000 };

	nanosleep(&rest, NULL);
}

KEEP void wait_a_bit(void)
{
	doze();
	BARRIER();
}

int main(int argc, char **argv)
{
	load();
	load();
	if (argc > 2)
		wait_a_bit();
	return argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
}
