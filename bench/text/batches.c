/*
 * Turns N NOPs into jumps, in one batch or one at a time, while another thread spins.
 * usage: batches N together|singly
 */
#include <latent/text.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../timing.h"

/* As at the start of small functions after endbr64, where a change takes all three steps. */
#define STRIDE 64
#define OFFSET 4

static const unsigned char nop_and_return[] = { 0x0f, 0x1f, 0x44, 0x00, 0x00, 0xc3 };
static unsigned char *code;
static atomic_int phase;
static double longest_pause;

enum {
	STARTING,
	SPINNING,
	MEASURING,
	DONE
};

static void check(int error)
{
	if (error) {
		fprintf(stderr, "%s\n", latent_text_strerror(error));
		exit(1);
	}
}

static void *spin(void *unused)
{
	double last = now_ns();

	for (phase = SPINNING; phase != DONE;) {
		((void (*)(void))(code + STRIDE + OFFSET))();

		double now = now_ns();

		if (phase >= MEASURING && now - last > longest_pause)
			longest_pause = now - last;
		last = now;
	}
	return unused;
}

static void make_code(size_t count)
{
	size_t size = (count + 1) * STRIDE;

	code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	check(code == MAP_FAILED);
	code[0] = 0xc3;
	for (size_t i = 1; i <= count; i++)
		memcpy(code + i * STRIDE + OFFSET, nop_and_return, sizeof(nop_and_return));
	check(mprotect(code, size, PROT_READ | PROT_EXEC));
}

static double commit_time(struct latent_text_batch *batch)
{
	double start = now_ns();

	check(latent_text_commit(batch));
	return now_ns() - start;
}

int main(int argc, char **argv)
{
	struct latent_text_stats stats = { .size = sizeof(stats) };
	struct latent_text_batch *batch;
	pthread_t spinner;

	if (argc != 3)
		return 2;

	size_t count = strtoul(argv[1], NULL, 10);
	bool singly = !strcmp(argv[2], "singly");
	double committing = 0;

	make_code(count);
	check(latent_text_create(0, &batch));
	check(pthread_create(&spinner, NULL, spin, NULL));
	/* The scheduler takes a moment to give each thread a core of its own. */
	for (double start = now_ns(); phase != SPINNING || now_ns() - start < 20e6;)
		;

	double start = now_ns();

	phase = MEASURING;
	for (size_t i = 1; i <= count; i++) {
		latent_text_queue_jump(batch, code + i * STRIDE + OFFSET, nop_and_return, code);
		if (singly || i == count) {
			committing += commit_time(batch);
			latent_text_clear(batch);
		}
	}

	double total = now_ns() - start;

	phase = DONE;
	pthread_join(spinner, NULL);
	check(latent_text_get_stats(&stats));
	printf("total %.0f\ncommit %.0f\nsyncs %lu\npause %.0f\n", total, committing,
	       (unsigned long)stats.syncs, longest_pause);
	return stats.sites != count;
}
