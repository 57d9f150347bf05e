/* Exits 0 if most calls are recorded by the restartable sequence, which takes 48 bytes of stack. */
#include "check.h"

KEEP void empty(void)
{
	__asm__ volatile("");
}

/* Whether a call leaves alone the word in which the slow path would keep x29. */
int is_shallow(void);
__asm__(".text\n"
        "is_shallow:\n"
        "	stp	x29, x30, [sp, #-16]!\n"
        "	mov	x29, sp\n"
        "	stur	xzr, [sp, #-160]\n"
        "	bl	empty\n"
        "	ldur	x0, [sp, #-160]\n"
        "	cmp	x0, #0\n"
        "	cset	w0, eq\n"
        "	ldp	x29, x30, [sp], #16\n"
        "	ret\n");

int main(void)
{
	int shallow = 0;

	for (int i = 0; i < 1000; i++)
		shallow += is_shallow();
	return shallow < 500;
}
