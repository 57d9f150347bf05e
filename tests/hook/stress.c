/*
 * Hooks come and go while threads call. Arguments: how many rounds must overlap with calls, and how
 * many more to run alone while watching the memory.
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/time.h>

#include "apart.h"
#include "common.h"

#define THREADS 2

KEEP long steady(long x)
{
	return x + 1;
}

KEEP long toggled(long x)
{
	return x + 2;
}

struct guest {
	latent_hook_fn *owner;
	_Atomic bool alive;
	_Atomic long calls;
};

static _Atomic bool stop;
static _Atomic long violations;
static __thread long entries, exits;
static int resident_data;

static void visit(struct guest *guest, latent_hook_fn *self)
{
	CHECK(guest->owner == self);
	guest->calls++;
	for (int i = 0; i < 50; i++)
		if (!guest->alive)
			violations++;
}

static void guest_a(struct latent_frame *frame, void *data)
{
	(void)frame;
	visit(data, guest_a);
}

static void guest_b(struct latent_frame *frame, void *data)
{
	(void)frame;
	visit(data, guest_b);
}

static void resident(struct latent_frame *frame, void *data)
{
	CHECK(data == &resident_data);
	if (latent_frame_function(frame) == (void *)steady)
		++*(latent_frame_flags(frame) & LATENT_FRAME_EXIT ? &exits : &entries);
}

static void call_from_handler(int signal)
{
	if (toggled(signal) != signal + 2)
		abort();
}

static void *caller(void *with_exits)
{
	long calls = 0;
	sigset_t none;

	sigemptyset(&none);
	pthread_sigmask(SIG_SETMASK, &none, NULL);
	for (; !stop; calls++)
		CHECK_EQ(steady(calls) + toggled(calls), 2 * calls + 3);
	CHECK_EQ(entries, calls);
	CHECK_EQ(exits, with_exits ? calls : 0);
	return NULL;
}

/* Returns whether both guests were called while attached. The control frees before it detaches. */
static bool round_of(unsigned int number, struct latent_hook *stays, bool control)
{
	struct guest guests[2] = { { guest_a, true, 0 }, { guest_b, true, 0 } };
	struct latent_hook_opts opts =
		options(number & 4 ? "steady,toggled" : "steady", NULL, NULL, NULL);
	struct latent_hook *hooks[2];

	for (unsigned int i = 0; i < 2; i++)
		hooks[i] =
			attach_with(options("steady,toggled", guests[i].owner,
		                            number >> i & 1 ? guests[i].owner : NULL, &guests[i]),
		                    every_form[(number / 8 + i) % 3]);
	CHECK_EQ(latent_hook_update(stays, &opts), 0);
	if (!guests[1].calls)
		usleep(50);
	for (unsigned int i = 0; i < 2; i++) {
		guests[i].alive = !control;
		DETACH(hooks[i]);
		guests[i].alive = false;
	}
	return guests[0].calls && guests[1].calls;
}

static void under_load(long wanted, bool with_exits)
{
	struct latent_hook *stays = attach_with(
		options("steady", resident, with_exits ? resident : NULL, &resident_data), 0);
	pthread_t threads[THREADS];
	unsigned int rounds = 0;

	stop = false;
	for (int i = 0; i < THREADS; i++)
		start_apart(&threads[i], caller, with_exits ? &stop : NULL);
	for (long overlapped = 0; overlapped < wanted;)
		overlapped += round_of(rounds++, stays, false);
	CHECK_EQ(violations, 0);
	printf("%ld of %u rounds overlapped with calls\n", wanted, rounds);

	while (!violations)
		round_of(rounds++, stays, true);
	stop = true;
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	violations = 0;
	DETACH(stays);
}

static long mapped_pages(void)
{
	FILE *file = fopen("/proc/self/maps", "r"); /* an emulator's statm counts its own */
	char line[8192], *rest;
	unsigned long bytes = 0;

	CHECK(file);
	while (fgets(line, sizeof(line), file)) {
		bytes -= strtoul(line, &rest, 16);
		bytes += strtoul(rest + 1, NULL, 16);
	}
	fclose(file);
	return (long)bytes / getpagesize();
}

static void in_bounded_memory(long rounds)
{
	const void *addresses[] = { steady, toggled };
	long calls = 0, pages = 0;
	struct latent_hook *stays = attach("steady", count, NULL, &calls);
	struct latent_hook_opts opts = options(NULL, count, count, &calls);

	opts.addresses = addresses;
	for (long i = 0; i < rounds; i++) {
		struct latent_hook *hook;

		opts.address_count = i % 16 ? 1 : 2;
		hook = attach_with(opts, 0);
		steady(0);
		DETACH(hook);
		if (i == 100)
			pages = mapped_pages();
	}
	CHECK_EQ(calls, 3 * rounds);
	CHECK_EQ(mapped_pages(), pages);
	DETACH(stays);
}

int main(int argc, char **argv)
{
	struct itimerval often = { { 0, 200 }, { 0, 200 } }, never = { 0 };
	long overlaps = argc > 1 ? strtol(argv[1], NULL, 10) : 60;
	sigset_t alarm_only;

	sigemptyset(&alarm_only);
	sigaddset(&alarm_only, SIGALRM);
	sigprocmask(SIG_BLOCK, &alarm_only, NULL);
	signal(SIGALRM, call_from_handler);
	setitimer(ITIMER_REAL, &often, NULL);
	under_load(overlaps, false);
	under_load(overlaps, true);
	setitimer(ITIMER_REAL, &never, NULL);
	in_bounded_memory(argc > 2 ? strtol(argv[2], NULL, 10) : 10000);
	return 0;
}
