/* Reading and changing a call, in every form. */
#include <complex.h>
#include <dlfcn.h>
#include <stdarg.h>

#include "common.h"

KEEP long ten(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j)
{
	return a + b + c + d + e + f + g + h + i + j;
}

KEEP double mixed(int a, double b, float c, int d)
{
	return a * b + c * (float)d;
}

KEEP long double complex wide(long double x)
{
	return x + 2 * x * I;
}

struct pair {
	long first, second;
};

KEEP struct pair make_pair(long x)
{
	return (struct pair){ x, -x };
}

KEEP double sum_of(int n, ...)
{
	double sum = 0;
	va_list list;

	va_start(list, n);
	while (n--)
		sum += va_arg(list, double);
	va_end(list);
	return sum;
}

static long ran;

KEEP long work(long x)
{
	ran++;
	return x * 2;
}

static void *seen_caller;
static uintptr_t seen_stack;

static void ten_entry(struct latent_frame *frame, void *data)
{
	(void)data;
	CHECK(latent_frame_function(frame) == (void *)ten);
	for (unsigned int i = 0; i < 10; i++) {
		CHECK_EQ(latent_frame_arg(frame, i), i + 1);
		CHECK_EQ(latent_frame_set_arg(frame, i, (i + 1UL) * 100), 0);
	}
	seen_caller = latent_frame_caller(frame);
	seen_stack = latent_frame_stack(frame);
}

static void ten_exit(struct latent_frame *frame, void *data)
{
	(void)data;
	CHECK_EQ(latent_frame_flags(frame), LATENT_FRAME_EXIT);
	CHECK(latent_frame_function(frame) == (void *)ten);
	CHECK(latent_frame_caller(frame) == seen_caller && latent_frame_stack(frame) == seen_stack);
	CHECK_EQ(latent_frame_set_arg(frame, 0, 0), -EINVAL);
	CHECK_EQ(latent_frame_return(frame, 0), -EINVAL);
	latent_frame_set_result(frame, latent_frame_result(frame) + 1);
}

KEEP void integers(unsigned int form)
{
	struct latent_hook *hook = attach_with(options("ten", ten_entry, NULL, NULL), form);
	char name[32];

	CHECK_EQ(ten(1, 2, 3, 4, 5, 6, 7, 8, 9, 10), 5500);
	CHECK(!latent_hook_name(seen_caller, name, sizeof(name)) && !strcmp(name, "integers"));
	DETACH(hook);
	hook = attach_with(options("ten", ten_entry, ten_exit, NULL), form);
	CHECK_EQ(ten(1, 2, 3, 4, 5, 6, 7, 8, 9, 10), 5501);
	DETACH(hook);
}

static void mixed_entry(struct latent_frame *frame, void *data)
{
	(void)data;
	CHECK(latent_frame_arg_double(frame, 0) == 1.5 && latent_frame_arg_float(frame, 1) == 2.5F);
	CHECK_EQ((int)latent_frame_arg(frame, 1), 4);
	latent_frame_set_arg_double(frame, 0, 10);
	latent_frame_set_arg_float(frame, 1, 0.25F);
}

static void mixed_exit(struct latent_frame *frame, void *data)
{
	(void)data;
	latent_frame_set_result_double(frame, -latent_frame_result_double(frame));
}

/* Uses integer, vector and x87 registers, and errno. */
static void make_a_mess(struct latent_frame *frame, void *data)
{
	char text[200];

	(void)frame, (void)data;
	snprintf(text, sizeof(text), "%g %g %g %g %g %g %g %g %Lg", 1., 2., 3., 4., 5., 6., 7., 8.,
	         9.L);
	CHECK(!strcmp(text, "1 2 3 4 5 6 7 8 9"));
	errno = EXDEV;
}

static void floats(unsigned int form)
{
	struct latent_hook *hook =
		attach_with(options("mixed", mixed_entry, mixed_exit, NULL), form);
	struct pair pair;

	CHECK(mixed(3, 1.5, 2.5F, 4) == -31);
	DETACH(hook);

	hook = attach_with(options("mixed,wide,make_pair,sum_of", make_a_mess, make_a_mess, NULL),
	                   form);
	errno = EDOM;
	CHECK(mixed(3, 1.5, 2.5F, 4) == 14.5);
	for (int i = 0; i < 20; i++)
		CHECK(wide(i) == i + 2.0L * i * I);
	pair = make_pair(7);
	CHECK(pair.first == 7 && pair.second == -7);
	CHECK(sum_of(9, 1., 2., 3., 4., 5., 6., 7., 8., 9.5) == 45.5);
	CHECK_EQ(errno, EDOM);
	DETACH(hook);
}

static void refuse(struct latent_frame *frame, void *data)
{
	(void)data;
	CHECK_EQ(latent_frame_errno(frame), EDOM);
	CHECK_EQ(latent_frame_return(frame, (uintptr_t)-1), 0);
	CHECK_EQ(latent_frame_redirect(frame, ten), -EALREADY);
	*(long *)latent_frame_slot(frame, LATENT_SLOT_RESULT, 1) = 42;
	latent_frame_set_errno(frame, ENOSPC);
}

static void return_half(struct latent_frame *frame, void *data)
{
	(void)data;
	latent_frame_set_result_double(frame, 0.5);
	latent_frame_return(frame, 0);
}

struct large {
	long words[4];
};

KEEP struct large make_large(long x)
{
	return (struct large){ { x, x, x, x } };
}

static void return_large(struct latent_frame *frame, void *data)
{
	struct large **place = latent_frame_slot(frame, LATENT_SLOT_RESULT_ADDRESS, 0);

	(void)data;
	for (long i = 0; i < 4; i++)
		(*place)->words[i] = i;
	latent_frame_return(frame, (uintptr_t)*place);
}

static long (*original)(long);

static long replacement(long x)
{
	return original(x) + 1000;
}

static void redirect(struct latent_frame *frame, void *data)
{
	(void)data;
	original = latent_frame_original(frame);
	CHECK_EQ(latent_frame_redirect(frame, NULL), -EINVAL);
	CHECK_EQ(latent_frame_redirect(frame, replacement), 0);
}

static void diversions(unsigned int form, latent_hook_fn *on_exit)
{
	long exits = 0;
	struct latent_hook *hook =
		attach_with(options("work,make_pair", refuse, on_exit, &exits), form);

	ran = 0;
	errno = EDOM;
	CHECK_EQ(work(4), -1);
	CHECK(errno == ENOSPC && !ran);
	errno = EDOM;
	CHECK_EQ(make_pair(1).second, 42);
	DETACH(hook);

	hook = attach_with(options("work", redirect, on_exit, &exits), form);
	CHECK_EQ(work(4), 1008);
	CHECK(ran == 1 && exits == (on_exit ? 3 : 0));
	DETACH(hook);

	hook = attach_with(options("make_large", return_large, on_exit, &exits), form);
	CHECK_EQ(make_large(9).words[3], 3);
	DETACH(hook);

	if (form != LATENT_HOOK_FAST) {
		hook = attach_with(options("mixed", return_half, on_exit, &exits), form);
		CHECK(mixed(3, 1.5, 2.5F, 4) == 0.5);
		DETACH(hook);
	}
}

static void call_again(struct latent_frame *frame, void *data)
{
	count(frame, data);
	CHECK_EQ(work(1), 2);
}

static void no_recursion(unsigned int form)
{
	long calls = 0;
	struct latent_hook *hook =
		attach_with(options("work", call_again, call_again, &calls), form);

	ran = 0;
	CHECK_EQ(work(5), 10);
	CHECK(calls == 2 && ran == 3);
	DETACH(hook);
}

KEEP int is_odd(long n);

KEEP int is_even(long n)
{
	return n ? is_odd(n - 1) : 1;
}

KEEP int is_odd(long n)
{
	return n ? is_even(n - 1) : 0;
}

static long entries, results, ended_early;
static uintptr_t lowest_stack = UINTPTR_MAX, highest_stack;

static void tail_entry(struct latent_frame *frame, void *data)
{
	uintptr_t stack = latent_frame_stack(frame);

	(void)data;
	CHECK_EQ(latent_frame_flags(frame), 0);
	lowest_stack = stack < lowest_stack ? stack : lowest_stack;
	highest_stack = stack > highest_stack ? stack : highest_stack;
	entries++;
}

static void tail_exit(struct latent_frame *frame, void *data)
{
	(void)data;
	if (latent_frame_flags(frame) & LATENT_FRAME_TAIL_CALL)
		ended_early++;
	else
		results += (int)latent_frame_result(frame);
}

/* More tail calls than there are edges. */
static void tail_calls(void)
{
	struct latent_hook *hook = attach("is_even,is_odd", tail_entry, tail_exit, NULL);

	CHECK(is_even(2));
	CHECK(entries == 3 && results == 3 && !ended_early);
	lowest_stack = UINTPTR_MAX;
	highest_stack = 0;
	CHECK(is_even(2000000));
	CHECK_EQ(entries, 2000004);
	CHECK_EQ(results + ended_early, entries);
	CHECK_EQ(highest_stack - lowest_stack, 0);
	DETACH(hook);
}

KEEP void *find_next(const char *name)
{
	return dlsym(RTLD_NEXT, name);
}

KEEP void *find_next_for(const char *name)
{
	return find_next(name + 1);
}

static void expect_no_exit(struct latent_frame *frame, void *data)
{
	CHECK_EQ(latent_frame_flags(frame), LATENT_FRAME_NO_EXIT);
	count(frame, data);
}

/* With a thunk for its caller, dlsym would search after liblatent. */
static void tail_call_to_the_loader(void)
{
	long calls = 0;
	void *want = find_next("latent_hook_detach");
	struct latent_hook *hook = attach("find_next*", expect_no_exit, expect_no_exit, &calls);

	CHECK(want && find_next_for("_latent_hook_detach") == want);
	CHECK_EQ(calls, 2);
	DETACH(hook);
}

int main(void)
{
	for (size_t i = 0; i < COUNT_OF(every_form); i++) {
		integers(every_form[i]);
		diversions(every_form[i], NULL);
		diversions(every_form[i], count);
		no_recursion(every_form[i]);
		if (every_form[i] != LATENT_HOOK_FAST)
			floats(every_form[i]);
	}
	tail_calls();
	tail_call_to_the_loader();
	return 0;
}
