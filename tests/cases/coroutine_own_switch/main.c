/*
 * Coroutines with a switch of their own in assembly, on adjacent stacks of 2 KiB. A new one is
 * entered by a return, and its return address is 0.
 */
#include <stdint.h>

#include "check.h"

enum {
	TASKS = 16,
	TURNS = 100,
	WORDS = 256,
	SAVED = 6
};
static _Alignas(16) uintptr_t stacks[TASKS][WORDS];
static uintptr_t *home, *tasks[TASKS];
static int running, sum;

void switch_to(uintptr_t **from, uintptr_t *to);
__asm__(".pushsection .text\n"
        "switch_to:\n"
        ".irp r, rbx, rbp, r12, r13, r14, r15\n push %\\r\n .endr\n"
        "mov %rsp, (%rdi)\n"
        "mov %rsi, %rsp\n"
        ".irp r, r15, r14, r13, r12, rbp, rbx\n pop %\\r\n .endr\n"
        "ret\n"
        ".popsection");

/* The switch is a tail call. */
KEEP void park(void)
{
	switch_to(&tasks[running], home);
}

KEEP void first(void)
{
	for (;; sum++)
		park();
}

KEEP void second(void)
{
	for (;; sum += 2)
		park();
}

int main(void)
{
	for (int id = 0; id < TASKS; id++) {
		stacks[id][WORDS - 2] = (uintptr_t)(id < TASKS / 2 ? first : second);
		tasks[id] = &stacks[id][WORDS - 2 - SAVED];
	}
	for (int turn = 0; turn <= TURNS; turn++)
		for (running = TASKS - 1; running >= 0; running--)
			switch_to(&home, tasks[running]);
	CHECK_EQ(sum, TASKS / 2 * 3 * TURNS);
	return 0;
}
