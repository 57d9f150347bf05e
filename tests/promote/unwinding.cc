/* Exceptions pass promoted virtual calls, and a backtrace works at every instruction of a stub. */
#include <execinfo.h>
#include <signal.h>
#include <stdexcept>
#include <ucontext.h>

#include "support.h"

struct Shape {
	virtual long sides(long x) const = 0;
	virtual ~Shape() = default;
};

template <long N> struct Polygon : Shape {
	long sides(long x) const override
	{
		if (x < 0)
			throw std::range_error("negative");
		return N;
	}
};

static const Shape *volatile shapes[] = { new Polygon<3>, new Polygon<4>, new Polygon<5>,
	                                  new Polygon<6> };

KEEP long by_call(const Shape *shape, long x)
{
	return shape->sides(x) + 1;
}

KEEP long by_tail_call(const Shape *shape, long x)
{
	return shape->sides(x);
}

/* It has a frame of its own at the jump. */
KEEP long by_goto(long which)
{
	static const void *const volatile labels[] = { &&even, &&odd };
	volatile long frame[32] = { which };

	goto *labels[which & 1];
even:
	return frame[0];
odd:
	return -frame[0];
}

static void *expected_caller;
static long steps_in_stubs;

extern "C" char __bss_start[], _end[];

static void on_step(int, siginfo_t *, void *context)
{
	char *pc = (char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
	void *frames[32];
	bool found = false;

	if (pc < __bss_start || pc >= _end)
		return;
	for (int i = backtrace(frames, 32); i--;)
		found |= frames[i] == expected_caller;
	CHECK(found);
	steps_in_stubs++;
}

KEEP void set_trap_flag(long on)
{
	__asm__ volatile("pushfq; andq $~0x100, (%%rsp); orq %0, (%%rsp); popfq" ::"r"(on << 8));
}

KEEP void branch_all_ways(long i, bool stepping)
{
	expected_caller = __builtin_return_address(0);
	if (stepping)
		set_trap_flag(1);
	CHECK_EQ(by_call(shapes[i], 1), i + 4);
	CHECK_EQ(by_tail_call(shapes[i], 1), i + 3);
	CHECK_EQ(by_goto(i), i & 1 ? -i : i);
	if (stepping)
		set_trap_flag(0);
	BARRIER();
}

static void throw_through(long (*way)(const Shape *, long), const Shape *shape)
{
	try {
		way(shape, -1);
		CHECK(false);
	} catch (const std::range_error &) {
		return;
	}
}

int main()
{
	struct sigaction action = {};
	void *frame;

	backtrace(&frame, 1); /* loads the unwinder */
	for (long i = 0; i < PLENTY; i++)
		branch_all_ways(i % 3, false);
	CHECK(PROMOTED((*(void ***)shapes[0])[0]));
	CHECK_EQ(latent_promote_set_mode(LATENT_PROMOTE_FROZEN), 0);

	/* The last shape misses, and with counting on each miss goes through the whole gate. */
	CHECK_EQ(latent_promote_count(true), 0);
	action.sa_sigaction = on_step;
	action.sa_flags = SA_SIGINFO;
	sigaction(SIGTRAP, &action, nullptr);
	for (long i = 0; i < 4; i++) {
		branch_all_ways(i, true);
		throw_through(by_call, shapes[i]);
		throw_through(by_tail_call, shapes[i]);
	}
	CHECK(steps_in_stubs > 80);
	return 0;
}
