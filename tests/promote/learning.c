/* The policy and the API, one case to a run. */
#include <dlfcn.h>
#include <errno.h>
#include <latent/hook.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <ucontext.h>

#include "support.h"
#include "targets.h"

static target_fn *volatile current;

KEEP long by_call(target_fn *target, long x)
{
	return target(x) + 1;
}

KEEP long by_tail_call(target_fn *target, long x)
{
	return target(x + 1);
}

static void spin_on(target_fn *target, long calls)
{
	for (long i = 0; i < calls; i++)
		by_call(target, i);
}

/* Calls @count targets from @first on, in turn. */
static void spin(long first, long count, long calls)
{
	for (long i = 0; i < calls; i++)
		CHECK_EQ(by_call(targets[first + i % count], i), i + first + i % count + 1);
}

static void spin_on_two(void)
{
	spin(0, 2, PLENTY);
}

static int copy_busiest(const struct latent_promote_site *site, void *data)
{
	struct latent_promote_site *busiest = data;

	if (site->misses > busiest->misses)
		*busiest = *site;
	return 0;
}

static struct latent_promote_site busiest(void)
{
	struct latent_promote_site site = { 0 };

	CHECK_EQ(latent_promote_each(copy_busiest, &site), 0);
	return site;
}

static void five_targets_stop_missing(void)
{
	spin(0, 5, PLENTY);

	struct latent_promote_site before = busiest();

	CHECK(before.is_call);
	CHECK_EQ(before.target_count, 5);
	CHECK_EQ(before.slots, 5);
	CHECK_EQ(latent_promote_count(true), 0);
	spin(0, 5, 5000);
	CHECK_EQ(busiest().misses, before.misses);
	for (int i = 0; i < 5; i++)
		CHECK_EQ(holder_of(targets[i]).hits, 1000);
	spin(5, 1, 7);
	CHECK_EQ(busiest().misses, before.misses + 7);
}

static void tail_calls(void)
{
	for (long i = 0; i < PLENTY; i++)
		CHECK_EQ(by_tail_call(targets[i % 3], i), i + 1 + i % 3);
	for (int i = 0; i < 3; i++)
		CHECK(PROMOTED(targets[i]) && !holder_of(targets[i]).site.is_call);
}

static void threshold(void)
{
	struct latent_promote_opts opts = { .size = sizeof(opts), .misses = 100 };

	CHECK_EQ(latent_promote_configure(&opts), 0);
	CHECK_EQ(latent_promote_count(true), 0);
	spin(1, 1, 99);
	CHECK(!PROMOTED(targets[1]));
	spin(1, 1, 1);
	CHECK(PROMOTED(targets[1]));
}

static void oldest_goes(void)
{
	for (long i = 0; i < 7; i++)
		spin(i, 1, PLENTY);
	for (int i = 0; i < 7; i++)
		CHECK_EQ(PROMOTED(targets[i]), i >= 2);
	CHECK_EQ(busiest().slots, 5);
}

static void grows_backs_off_and_recovers(void)
{
	spin(0, 8, PLENTY);
	CHECK_EQ(busiest().target_count, 8);
	CHECK_EQ(busiest().slots, 8);

	spin(0, 60, 4L * PLENTY);
	CHECK(busiest().backed_off);
	CHECK(busiest().target_count <= 8);

	spin(50, 7, 2L * PLENTY);
	CHECK(!busiest().backed_off);
	for (int i = 50; i < 57; i++)
		CHECK(PROMOTED(targets[i]));
}

/* Long after the first credit has been spent. */
static void learns_for_ever(void)
{
	spin(0, 1, PLENTY);
	for (long phase = 1; phase < 100; phase++) {
		spin(phase % 20, 1, PLENTY / 2);
		CHECK(PROMOTED(targets[phase % 20]));
	}
}

static void outrun_by_its_targets(void)
{
	for (long phase = 0; phase < 150; phase++)
		spin(phase % 50, 1, 20000);
	CHECK_EQ(busiest().target_count, 0);
	spin(60, 1, PLENTY);
	CHECK(PROMOTED(targets[60]));
}

static void modes(void)
{
	spin(0, 1, PLENTY);
	CHECK_EQ(latent_promote_set_mode(LATENT_PROMOTE_FROZEN), 0);
	spin(1, 1, PLENTY);
	CHECK(PROMOTED(targets[0]) && !PROMOTED(targets[1]));

	CHECK_EQ(latent_promote_set_mode(LATENT_PROMOTE_OFF), 0);
	spin(0, 2, PLENTY);
	CHECK_EQ(busiest().target_count, 0);

	CHECK_EQ(latent_promote_set_mode(LATENT_PROMOTE_LEARN), 0);
	spin(1, 1, PLENTY);
	CHECK(!PROMOTED(targets[0]) && PROMOTED(targets[1]));
}

static int call_back_in(const struct latent_promote_site *site, void *data)
{
	(void)site;
	(void)data;
	return latent_promote_set_mode(LATENT_PROMOTE_OFF);
}

static void bad_arguments(void)
{
	struct {
		struct latent_promote_opts opts;
		long future;
	} larger = { { .size = sizeof(larger), .slots = 2 }, 1 };
	struct latent_promote_opts small = { .size = 4 };
	struct latent_promote_opts many = { .size = sizeof(many), .slots = 129 };

	CHECK_EQ(latent_promote_configure(NULL), -EINVAL);
	CHECK_EQ(latent_promote_configure(&small), -EINVAL);
	CHECK_EQ(latent_promote_configure(&many), -EINVAL);
	CHECK_EQ(latent_promote_configure(&larger.opts), -E2BIG);
	CHECK_EQ(latent_promote_set_mode((enum latent_promote_mode)3), -EINVAL);
	CHECK_EQ(latent_promote_each(NULL, NULL), -EINVAL);
	spin(0, 1, PLENTY);
	CHECK_EQ(busiest().slots, 5);
	CHECK_EQ(latent_promote_print(-1), -EBADF);
	CHECK_EQ(latent_promote_each(call_back_in, NULL), -EDEADLK);
	CHECK(PROMOTED(targets[0]));

	larger.future = 0;
	CHECK_EQ(latent_promote_configure(&larger.opts), 0);
	CHECK_EQ(busiest().slots, 2);
}

static void far_target(void)
{
	current = dlsym(RTLD_DEFAULT, "labs");
	for (long i = 0; i < PLENTY; i++)
		CHECK_EQ(by_call(current, -i), i + 1);
	CHECK_EQ(busiest().target_count, 0);
	CHECK(busiest().far_misses > PLENTY / 2);
	spin_on(targets[2], PLENTY);
	CHECK(PROMOTED(targets[2]));
}

static void count_call(struct latent_frame *frame, void *count)
{
	(void)frame;
	++*(long *)count;
}

/* Hooks come and go on both ends of a promoted call, and of one that is still learning. */
static void hooked(void)
{
	long count = 0;
	struct latent_hook_opts opts = { .size = sizeof(opts),
		                         .pattern = "by_call,add_0[01]",
		                         .on_entry = count_call,
		                         .on_exit = count_call,
		                         .data = &count };
	struct latent_hook *hook;

	spin(0, 1, PLENTY);
	CHECK_EQ(latent_hook_attach(&opts, &hook), 0);
	spin(0, 2, PLENTY);
	CHECK_EQ(latent_hook_detach(hook), 0);
	spin(0, 2, 100);
	CHECK_EQ(count, 4L * PLENTY);
	CHECK(PROMOTED(targets[0]) && PROMOTED(targets[1]));
}

/* Each byte of it is a function that returns at once. */
#define SLED_SIZE 16384
__asm__(".text; sled: .rept " LATENT_STRING(SLED_SIZE) "; ret; .endr");
extern char sled[] __attribute__((visibility("hidden")));

static void spin_on_sled(long first, long count)
{
	for (long i = 0; i < PLENTY / 2; i++)
		by_call((target_fn *)(sled + first + i % count), i);
}

/* Once the module's room is used up, new targets miss and known ones can still come back. */
static void room_is_bounded(void)
{
	struct latent_promote_opts opts = { .size = sizeof(opts), .slots = 128 };
	long first = 0;

	CHECK_EQ(latent_promote_configure(&opts), 0);
	spin(0, 1, PLENTY);
	for (int failures = 0; failures < 20; first += 48) {
		CHECK(first + 48 <= SLED_SIZE);
		spin_on_sled(first, 48);
		failures++;
		for (int i = 0; i < 48; i++)
			if (PROMOTED(sled + first + i))
				failures = 0;
	}
	CHECK(first > 8000);
	CHECK(!PROMOTED(targets[0]));
	spin(0, 2, PLENTY);
	CHECK(PROMOTED(targets[0]) && !PROMOTED(targets[1]));
}

/* Learning, and the patching that follows, fit in 2 KB of stack. */
static void on_small_stack(void)
{
	static char stack[16384];
	ucontext_t back, context;
	size_t untouched = 0;

	memset(stack, 0x55, sizeof(stack));
	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	context.uc_link = &back;
	makecontext(&context, spin_on_two, 0);
	swapcontext(&back, &context);
	while (stack[untouched] == 0x55)
		untouched++;
	CHECK(PROMOTED(targets[1]));
	CHECK(sizeof(stack) - untouched < 2048);
}

/* systemd's MemoryDenyWriteExecute, where the kernel has it. */
static void no_writable_code(void)
{
	enum {
		SET_MDWE = 65,
		REFUSE_EXEC_GAIN = 1
	};

	CHECK(!prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) || errno == EINVAL);
	spin_on_two();
	CHECK(PROMOTED(targets[0]) && PROMOTED(targets[1]));
}

/* For the scripts, which look at what is printed. */
static void three_targets(void)
{
	spin(0, 3, PLENTY);
	printf("%zu\n", busiest().target_count);
}

#define CASE(name)                   \
	if (!strcmp(argv[1], #name)) \
	return name(), 0
#define SLOW_CASE CASE /* for one compiler only */

int main(int argc, char **argv)
{
	CHECK_EQ(argc, 2);
	CASE(five_targets_stop_missing);
	CASE(tail_calls);
	CASE(threshold);
	CASE(oldest_goes);
	CASE(grows_backs_off_and_recovers);
	CASE(learns_for_ever);
	CASE(outrun_by_its_targets);
	CASE(modes);
	CASE(bad_arguments);
	CASE(far_target);
	CASE(hooked);
	CASE(on_small_stack);
	CASE(no_writable_code);
	SLOW_CASE(room_is_bounded);
	CASE(three_targets);
	return 2;
}
