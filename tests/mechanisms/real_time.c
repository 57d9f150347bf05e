/*
 * A real-time thread makes static calls on the core of the thread that retargets them. If it ever
 * spun on the writer, RLIMIT_RTTIME would end the program.
 */
#include <latent/call.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "check.h"

#define UPDATES 1000

KEEP int near_target(int x)
{
	return x + 1;
}

/* So that the two branches differ in their high bytes too. */
KEEP void distance(void)
{
	__asm__(".skip 70004");
}

KEEP int far_target(int x)
{
	return x + 2;
}

LATENT_DEFINE_CALL(step, near_target);

static atomic_int rounds, refusal;

/* The padding puts the calls at several alignments. */
#define CALL                      \
	x = latent_call(step)(x); \
	__asm__ volatile("nop; nop");

static void *call_often(void *unused)
{
	refusal = pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 });
	for (;; usleep(50)) {
		int x = 0;

		CALL CALL CALL CALL CALL CALL CALL CALL;
		CHECK(x >= 8 && x <= 16);
		rounds++;
	}
	return unused;
}

/* Profilers need every page of code to name its file. */
static void check_code_has_files(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[4096];

	while (maps && fgets(line, sizeof(line), maps))
		CHECK(!strstr(line, "r-xp") || strpbrk(line, "/["));
	CHECK(maps && !fclose(maps));
}

int main(void)
{
	cpu_set_t core = { 0 };
	pthread_t thread;
	int overlaps = 0;

	CPU_SET((size_t)sched_getcpu(), &core);
	CHECK_EQ(sched_setaffinity(0, sizeof(core), &core), 0);
	CHECK_EQ(setrlimit(RLIMIT_RTTIME, &(struct rlimit){ 200000, 200000 }), 0);
	CHECK_EQ(pthread_create(&thread, NULL, call_often, NULL), 0);
	while (!rounds)
		usleep(100);
	if (refusal)
		SKIP("SCHED_FIFO is not allowed");
	while (overlaps < UPDATES) {
		int before = rounds;

		CHECK_EQ(latent_call_update(step, far_target), 0);
		CHECK_EQ(latent_call_update(step, near_target), 0);
		overlaps += rounds != before;
	}
	check_code_has_files();
	return 0;
}
