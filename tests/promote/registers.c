/*
 * Registers, flags, the red zone and errno pass through every kind of stub, and
 * through learning.
 */
#include <errno.h>
#include <stdlib.h>

#include "support.h"

#define REGISTERS 15
#define PROBES (3 * REGISTERS)
#define ARITHMETIC_FLAGS 0x8d5

struct state {
	uint64_t registers[REGISTERS], flags, vectors[32], red_zone[15];
} before, after;
int landed;

extern const struct {
	const void *code;
	long reg;
} probes[PROBES];
extern const uintptr_t landings[3];
void run_probe(const void *probe);

static void probe(int index, int landing)
{
	bool is_call = index < REGISTERS;

	for (int i = 0; i < REGISTERS; i++)
		before.registers[i] = before.registers[i] * 6364136223846793005U + (unsigned)i + 1;
	before.flags = (uint64_t)rand() & ARITHMETIC_FLAGS;
	before.registers[probes[index].reg] = landings[landing];
	errno = EILSEQ;
	run_probe(probes[index].code);

	CHECK_EQ(errno, EILSEQ);
	CHECK_EQ(landed, landing);
	CHECK(!memcmp(before.registers, after.registers, sizeof(before.registers)));
	CHECK(!memcmp(before.vectors, after.vectors, sizeof(before.vectors)));
	if (is_call)
		return;
	CHECK_EQ(after.flags & ARITHMETIC_FLAGS, before.flags);
	for (int i = 0; i < 15; i++)
		CHECK_EQ(after.red_zone[i], before.registers[REGISTERS - 1]);
}

static int count_full(const struct latent_promote_site *site, void *count)
{
	*(int *)count += site->target_count == 3;
	return 0;
}

static int full_sites(void)
{
	int count = 0;

	CHECK_EQ(latent_promote_each(count_full, &count), 0);
	return count;
}

static void rounds(int count)
{
	for (int round = 0; round < count; round++)
		for (int i = 0; i < PROBES; i++)
			probe(i, rand() % 3);
}

/* Patching is paid for in misses. A target in libc is out of reach, so it misses every time. */
static void earn_credit(void)
{
	long (*volatile far)(long) = labs;

	for (long i = 0; i < PLENTY; i++)
		CHECK_EQ(far(-i), i);
}

int main(int argc, char **argv)
{
	(void)argv;
	for (int i = 0; i < 32; i++)
		before.vectors[i] = 0x0101010101010101 * (uint64_t)(i + 1);

	/* Each conditional jump has a plain one after it. */
	for (int i = 0; i < 100 && full_sites() < PROBES * 4 / 3; i++) {
		rounds(3000);
		earn_credit();
	}
	CHECK(full_sites() == PROBES * 4 / 3);
	CHECK_EQ(latent_promote_count(true), 0);
	rounds(100);

	/* The script takes a copy of the stubs. */
	if (argc > 1) {
		puts("ready");
		fflush(stdout);
		getchar();
	}
	return 0;
}
