/* Nanoseconds for each of the instructions that a site can hold, and for lock against ds. */
#include <latent/smp.h>
#include <stdio.h>

#include "../timing.h"

#define CALLS 5000000
#define TIMES_8(code) code code code code code code code code
#define ADDS 2000000

/* At the start of a function, which is where most sites are. */
#define FORM(name, code)                                  \
	void name(void);                                  \
	__asm__(".pushsection .text\n"                    \
	        ".balign 64\n" #name ":\n" code "\nret\n" \
	        ".popsection")

FORM(nothing, "");
FORM(long_nop, ".byte 0x0f, 0x1f, 0x44, 0x00, 0x00");
FORM(prefixed_nop, ".byte 0x66, 0x66, 0x66, 0x66, 0x90");
FORM(two_nops, ".byte 0x66, 0x66, 0x90, 0x66, 0x90");
FORM(five_nops, ".byte 0x90, 0x90, 0x90, 0x90, 0x90");
FORM(short_jump, ".byte 0xeb, 0x03, 0x90, 0x90, 0x90");
FORM(near_jump, ".byte 0xe9, 0, 0, 0, 0");

#define TIME_FORM(name, label)                                        \
	do {                                                          \
		double start = now_ns();                              \
		for (int i = 0; i < CALLS / 8; i++) {                 \
			TIMES_8(name();)                              \
		}                                                     \
		printf("%s %f\n", label, (now_ns() - start) / CALLS); \
	} while (0)

static __attribute__((noinline)) void time_adds(const char *label)
{
	static long counter;
	double start = now_ns();

	for (int i = 0; i < ADDS; i++)
		latent_smp_add(&counter, 1);
	printf("%s %f\n", label, (now_ns() - start) / ADDS);
}

int main(void)
{
	TIME_FORM(nothing, "call with no site");
	TIME_FORM(long_nop, "call with 0f 1f 44 00 00");
	TIME_FORM(prefixed_nop, "call with 66 66 66 66 90");
	TIME_FORM(two_nops, "call with the two-part NOP");
	TIME_FORM(five_nops, "call with five 1-byte NOPs");
	TIME_FORM(short_jump, "call with a 2-byte jump");
	TIME_FORM(near_jump, "call with a 5-byte jump");
	time_adds("add with lock");
	if (latent_smp_enter_single())
		return 1;
	time_adds("add with ds");
	return 0;
}
