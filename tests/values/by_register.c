/* Calls that -fno-plt turns into branches through a register. */
#include <ctype.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

static int (*volatile kept)(int);

KEEP int own(int letter)
{
	return -letter;
}

/* The address stays in one register for the whole loop, and is both called and stored. */
KEEP int in_a_loop(int rounds)
{
	int sum = 0;

	for (int i = 0; i < rounds; i++) {
		kept = toascii;
		sum += (toascii)(i);
	}
	return sum;
}

KEEP int in_a_switch(int rounds)
{
	int sum = 0;

	for (int i = 0; i < rounds; i++) {
		/* clang-format off */
		switch (i % 16) {
#define CASE(n) case n: sum += ffs(sum | 1) * (n + 1); BARRIER(); break
		CASE(0); CASE(1); CASE(2); CASE(3); CASE(4); CASE(5); CASE(6); CASE(7);
		CASE(8); CASE(9); CASE(10); CASE(11); CASE(12); CASE(13); CASE(14); CASE(15);
		}
		/* clang-format on */
	}
	return sum;
}

/* With no register to keep it in, gcc keeps the address on the stack. */
KEEP int from_the_stack(int rounds)
{
	int sum = 0;

	for (int i = 0; i < rounds; i++) {
		sum += ffsl(i | 1);
#ifdef __aarch64__
		__asm__ volatile("" ::
		                         : "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26",
		                           "x27", "x28");
#endif
	}
	return sum;
}

KEEP long as_a_tail_call(long number)
{
	return labs(number);
}

/* One branch serves a library's function and any other. */
KEEP int by_choice(int (*other)(int), int number)
{
	int (*chosen)(int) = abs;

	if (other) {
		BARRIER();
		chosen = other;
	}
	__asm__("" : "+r"(chosen));
	return chosen(number) + 1;
}

int main(void)
{
	CHECK_EQ(in_a_loop(100), 4950);
	CHECK((void *)kept == dlsym(RTLD_DEFAULT, "toascii"));
	CHECK_EQ(in_a_switch(32), 272);
	CHECK_EQ(from_the_stack(7), 7);
	CHECK_EQ(as_a_tail_call(-3), 3);
	CHECK_EQ(by_choice(NULL, 5), 6);
	CHECK_EQ(by_choice(own, 5), -4);
	return 0;
}
