/* Every register but x16, x17 and x30 must pass through a recorded call, in both directions. */
#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>

#include "check.h"

#define LONGEST_VECTOR 256
#define GENERAL "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,18"
#define PREDICATES "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define SCALABLE PREDICATES ",16,17,18,19,20,21,22,23"
#define VECTORS SCALABLE ",24,25,26,27,28,29,30,31"
#define EACH(numbers, text) ".irp n," numbers "\n" text "\n.endr\n"

#define MOVE_PLAIN(move, base)                                  \
	EACH(GENERAL, move " x\\n, [" base ", #512 + 8 * \\n]") \
	EACH(VECTORS, move " q\\n, [" base ", #16 * \\n]")
#define MOVE_SCALABLE(move, base)                                \
	EACH(PREDICATES, move " p\\n, [" base ", #\\n, mul vl]") \
	EACH(SCALABLE, move " z\\n, [" base ", #\\n + 2, mul vl]")

/* void name(const void *before, void *after) */
#define THROUGH(name, MOVE)                                                                                                \
	__asm__(".text\n.arch_extension sve\n.globl " name "\n" name ":\n"                                                 \
	        "stp x19, x30, [sp, #-80]!\n" EACH(                                                                        \
			"8,9,10,11,12,13,14,15",                                                                           \
			"str d\\n, [sp, #8 * \\n - 48]") "mov x19, x1\nmov x16, x0\n" MOVE("ldr",                          \
	                                                                                   "x16") "bl empty\n" MOVE("str", \
	                                                                                                            "x19") \
	                EACH("8,9,10,11,12,13,14,15",                                                                      \
	                     "ldr d\\n, [sp, #8 * \\n - 48]") "ldp x19, x30, [sp], #80\nret\n")

THROUGH("through_plain", MOVE_PLAIN);
THROUGH("through_scalable", MOVE_SCALABLE);

typedef void through_fn(const void *before, void *after);
through_fn through_plain, through_scalable;

KEEP void empty(void)
{
	__asm__ volatile("");
}

/* Long enough to fill blocks of the ring, which takes system calls. */
static void check(through_fn *through)
{
	static _Alignas(16) uint8_t before[26 * LONGEST_VECTOR], after[sizeof(before)];

	for (size_t i = 0; i < sizeof(before); i++)
		before[i] = after[i] = (uint8_t)(i * 7 + i / 256 + 1);
	for (int round = 0; round < 1500; round++) {
		through(before, after);
		CHECK(!memcmp(before, after, sizeof(before)));
	}
}

int main(void)
{
	check(through_plain);
	if (getauxval(AT_HWCAP) & HWCAP_SVE)
		check(through_scalable);
	return 0;
}
