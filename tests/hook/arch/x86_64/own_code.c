/* A hooked site's own code, followed one instruction at a time. For a build with `latent cc`. */
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <ucontext.h>

#include "../../common.h"

#define FUNCTION(n)               \
	KEEP long add_##n(long x) \
	{                         \
		return x + 0##n;  \
	}
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define THREE(X, a, b, c) EIGHT(X, a) EIGHT(X, b) EIGHT(X, c)
#define ALL(X) THREE(X, 0, 1, 2) THREE(X, 3, 4, 5) THREE(X, 6, 7, 10)
#define LISTED(n) add_##n,

ALL(FUNCTION)

static long (*const functions[])(long) = { ALL(LISTED) };

static struct {
	void *caller;
	long all, elsewhere; /* than in this module */
	long interrupt_at;
	void (*interrupt)(void);
} steps;

static void *module_of(const void *address)
{
	Dl_info info;

	return dladdr(address, &info) ? info.dli_fbase : NULL;
}

static void on_step(int number, siginfo_t *info, void *context)
{
	void *pc = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP], *frames[32];
	bool found = false;

	(void)number, (void)info;
	for (int i = backtrace(frames, COUNT_OF(frames)); i--;)
		found |= frames[i] == steps.caller;
	CHECK(found);
	steps.elsewhere += module_of(pc) != module_of(on_step);
	if (++steps.all == steps.interrupt_at)
		steps.interrupt();
}

KEEP void set_trap_flag(long on)
{
	__asm__ volatile("pushfq; .cfi_adjust_cfa_offset 8; andq $~0x100, (%%rsp); orq %0, (%%rsp);"
	                 "popfq; .cfi_adjust_cfa_offset -8" ::"r"(on << 8));
}

/* Returns whether the call stayed in this module. */
KEEP bool step_through(size_t index)
{
	long sum;

	steps.caller = __builtin_return_address(0);
	steps.all = steps.elsewhere = 0;
	set_trap_flag(1);
	sum = functions[index](1000);
	set_trap_flag(0);
	CHECK_EQ(sum, 1000 + (long)index);
	return !steps.elsewhere;
}

static long firsts, seconds;
static struct latent_hook *first, *second;

GENERAL_REGISTERS_ONLY static void on_first(struct latent_frame *frame, void *data)
{
	(void)frame;
	firsts += data == &firsts ? 1 : 100;
}

GENERAL_REGISTERS_ONLY static void on_second(struct latent_frame *frame, void *data)
{
	(void)frame;
	seconds += data == &seconds ? 1 : 100;
}

static struct latent_hook *hook(size_t index, latent_hook_fn *callback, long *calls, unsigned form)
{
	struct latent_hook_opts opts = options(NULL, callback, NULL, calls);

	opts.addresses = (const void *const *)&functions[index];
	opts.address_count = 1;
	return attach_with(opts, form);
}

static void add_second(void)
{
	second = hook(0, on_second, &seconds, 0);
}

static void replace_first(void)
{
	DETACH(first);
	first = NULL;
	second = hook(0, on_second, &seconds, LATENT_HOOK_FAST);
}

/* Whatever changes, and wherever the thread is then, no callback runs twice or with other data. */
static void change_at_every_step(unsigned form, void (*change)(void))
{
	steps.interrupt = change;
	for (steps.interrupt_at = 1;; steps.interrupt_at++) {
		first = hook(0, on_first, &firsts, form);
		second = NULL;
		firsts = seconds = 0;
		step_through(0);
		CHECK(first ? firsts == 1 && seconds <= 1 : firsts + seconds <= 1);
		if (first)
			DETACH(first);
		if (!second)
			break;
		seconds = 0;
		functions[0](0);
		CHECK_EQ(seconds, 1);
		DETACH(second);
	}
	CHECK(steps.interrupt_at > 40);
	steps.interrupt_at = 0;
}

/* A thread's first callback takes the trampoline. */
static bool has_own_code(size_t index, unsigned form)
{
	bool stayed;

	first = hook(index, on_first, &firsts, form);
	firsts = 0;
	functions[index](0);
	stayed = step_through(index);
	CHECK_EQ(firsts, 2);
	DETACH(first);
	return stayed;
}

int check_own_code(size_t slots)
{
	struct sigaction action = { .sa_sigaction = on_step, .sa_flags = SA_SIGINFO };
	void *frame;

	backtrace(&frame, 1); /* loads the unwinder */
	sigaction(SIGTRAP, &action, NULL);
	for (unsigned form = 0; form <= LATENT_HOOK_FAST; form++) {
		CHECK(has_own_code(0, form));
		change_at_every_step(form, add_second);
		change_at_every_step(form, replace_first);
	}
	CHECK(!has_own_code(0, LATENT_HOOK_FULL));

	/* The first function has taken two. When the room is full, the rest take the trampoline. */
	for (size_t index = 1; index < COUNT_OF(functions); index++)
		CHECK_EQ(has_own_code(index, 0), index + 2 <= slots);
	CHECK(has_own_code(0, 0));
	return 0;
}

static void await_input(struct latent_frame *frame, void *data)
{
	(void)frame;
	if (++*(long *)data == 2) {
		puts("waiting");
		fflush(stdout);
		getchar();
	}
}

KEEP int wait_in_callback(void)
{
	hook(0, await_input, &firsts, 0);
	return (int)(functions[0](0) + functions[0](0));
}

/* usage: own_code [mdwe | wait | LIBRARY], where that is a build of this file too. */
int main(int argc, char **argv)
{
	const int set_mdwe = 65, refuse_exec_gain = 1;

	if (argc > 1 && !strcmp(argv[1], "wait"))
		exit(wait_in_callback());
	if (argc > 1 && !strcmp(argv[1], "mdwe"))
		CHECK(!prctl(set_mdwe, refuse_exec_gain, 0, 0, 0) || errno == EINVAL);
	else if (argc > 1)
		for (int round = 0; round < 2; round++) {
			void *library = dlopen(argv[1], RTLD_NOW);

			CHECK(library);
			((int (*)(size_t))dlsym(library, "check_own_code"))(16);
			CHECK(!dlclose(library));
		}
	return check_own_code(64);
}
