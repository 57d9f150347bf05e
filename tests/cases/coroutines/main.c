/* Eight swapcontext generators, each suspended at its own call depth, are
   resumed in a scrambled order. */
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#include "check.h"

enum {
	N = 8,
	TURNS = 500,
	STACK = 128 * 1024
};
static ucontext_t home, gen[N];
static long slot;
static int finished;

KEEP long emit(int id, long value)
{
	slot = value;
	CHECK(swapcontext(&gen[id], &home) == 0);
	return value;
}

KEEP long nest(int id, int left, long value)
{
	long got = left ? nest(id, left - 1, value) : emit(id, value);
	CHECK(got == value + left);
	return got + 1;
}

KEEP void generator(int id)
{
	for (long t = 0; t < TURNS; t++)
		nest(id, id, t * N + id);
	finished++;
}

KEEP long pull(int id)
{
	CHECK(swapcontext(&home, &gen[id]) == 0);
	return slot;
}

int main(void)
{
	for (int i = 0; i < N; i++) {
		getcontext(&gen[i]);
		gen[i].uc_stack.ss_sp = malloc(STACK);
		gen[i].uc_stack.ss_size = STACK;
		gen[i].uc_link = &home;
		makecontext(&gen[i], (void (*)(void))generator, 1, i);
	}
	for (long t = 0; t <= TURNS; t++)
		for (int k = 0; k < N; k++) {
			int id = (k * 3 + (int)t) % N;
			long got = pull(id);
			CHECK(t == TURNS || got == t * N + id);
		}
	CHECK(finished == N);
	printf("%d generators done\n", finished);
	return 0;
}
