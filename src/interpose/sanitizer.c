#include "interpose/next.h"

/*
 * AddressSanitizer's shared runtime ends the program unless it is the first library. It wants
 * that for its malloc(), which this library does not stand in for.
 */
INTERPOSE const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
