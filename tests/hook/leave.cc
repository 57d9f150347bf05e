/* Callbacks that end otherwise than by returning, or that detach. And C++ names. */
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <execinfo.h>
#include <initializer_list>
#include <sys/wait.h>
#include <thread>

#include "common.h"

namespace shop
{
struct Cart {
	int add(int price);
	int total = 0;
};

KEEP int Cart::add(int price)
{
	if (price < 0)
		throw price;
	return total += price;
}
} // namespace shop

extern "C" KEEP int work(int x)
{
	return x + 1;
}

enum Way {
	RETURN,
	THROW,
	JUMP,
	CANCEL,
	EXIT_THREAD,
	JUMP_FROM_HANDLER
};

static thread_local Way way;
static sigjmp_buf back;
static long calls;

static void jump_back(int)
{
	siglongjmp(back, 1);
}

static void leave(latent_frame *frame, void *)
{
	count(frame, &calls);
	switch (way) {
	case RETURN:
		return;
	case THROW:
		throw 7;
	case JUMP:
		siglongjmp(back, 1);
	case CANCEL:
		pthread_cancel(pthread_self());
		pthread_testcancel();
		break;
	case EXIT_THREAD:
		pthread_exit(nullptr);
	case JUMP_FROM_HANDLER:
		raise(SIGUSR1);
	}
	CHECK(!"left");
}

/* The big frames keep later calls from overwriting what an abandoned one left on the stack. */
KEEP int work_deeper(int levels)
{
	volatile char room[4096];

	room[0] = 1;
	return (levels ? work_deeper(levels - 1) : work(0)) + room[0];
}

KEEP void leave_once(Way how)
{
	way = how;
	try {
		if (!sigsetjmp(back, 1)) {
			work_deeper(1);
			CHECK(!"left");
		}
	} catch (int thrown) {
		CHECK_EQ(thrown, 7);
	}
	way = RETURN;
}

static std::atomic<bool> left, released;

/* It neither comes back to a hook nor makes a system call that would show where it is. */
static void spin_until_released()
{
	left = true;
	while (!released)
		;
}

static void leave_and_spin(Way how)
{
	char signal_stack[65536];
	stack_t stack = { signal_stack, 0, sizeof(signal_stack) };
	struct Last {
		~Last()
		{
			spin_until_released();
		}
	} last;

	CHECK(!sigaltstack(&stack, nullptr));
	leave_once(how);
	calls = 0;
	work_deeper(3);
	CHECK_EQ(calls, 1);
	leave_once(how);
}

static void every_way_out(unsigned int form, bool on_exit)
{
	for (Way how : { THROW, JUMP, CANCEL, EXIT_THREAD, JUMP_FROM_HANDLER }) {
		latent_hook *hook = attach_with(options("work", on_exit ? nullptr : leave,
		                                        on_exit ? leave : nullptr, nullptr),
		                                form);

		left = released = false;
		std::thread thread(leave_and_spin, how);
		while (!left)
			usleep(100);
		DETACH(hook);
		released = true;
		thread.join();
	}
}

static void jump_within(latent_frame *frame, void *data)
{
	if (!sigsetjmp(back, 0))
		jump_back(0);
	try {
		throw 1;
	} catch (int) {
		count(frame, data);
	}
	work(0);
}

/* These leave nothing, so the callback is still protected from itself afterwards. */
static void jumps_inside_a_callback()
{
	long seen = 0;
	latent_hook *hook = attach("work", jump_within, nullptr, &seen);

	work(0);
	CHECK_EQ(seen, 1);
	DETACH(hook);
}

static void find_caller(latent_frame *frame, void *data)
{
	void *stack[16];

	for (int i = backtrace(stack, 16); i--;)
		if (stack[i] == latent_frame_caller(frame))
			count(frame, data);
}

static void unwinding_through_a_hooked_function(unsigned int form)
{
	long seen = 0;
	latent_hook *hook =
		attach_with(options("shop::Cart::*", find_caller, find_caller, &seen), form);
	shop::Cart cart;

	CHECK_EQ(sites_of(hook), 1);
	CHECK_EQ(cart.add(3), 3);
	CHECK_EQ(seen, 2);
	try {
		cart.add(-1);
		CHECK(!"thrown");
	} catch (int) {
		CHECK_EQ(seen, 3);
	}
	DETACH(hook);
}

static latent_hook *pair[2];
static std::atomic<int> inside;

static void detach_self(latent_frame *frame, void *data)
{
	count(frame, data);
	DETACH(pair[0]);
}

static void detaching_from_inside()
{
	long seen = 0, others = 0;

	pair[0] = attach("work", detach_self, detach_self, &seen);
	pair[1] = attach("work", count, count, &others);
	CHECK_EQ(work(1) + work(2), 5);
	CHECK(seen == 1 && others == 4);
	DETACH(pair[1]);
}

static std::atomic<int> refusals;

static void detach_other(latent_frame *, void *data)
{
	for (inside++; inside < 2;)
		usleep(100);

	int error = latent_hook_detach(*static_cast<latent_hook **>(data));

	CHECK(!error || error == -EDEADLK);
	refusals += error != 0;
}

static void detaching_each_other()
{
	pair[0] = attach("work", detach_other, nullptr, &pair[1]);
	pair[1] = attach("shop::Cart::add", detach_other, nullptr, &pair[0]);
	std::thread thread(work, 0);
	shop::Cart().add(1);
	thread.join();
	CHECK(refusals >= 1);
}

static void linger(latent_frame *, void *)
{
	for (inside = 1; !released;)
		usleep(100);
	usleep(20000);
	inside = 0;
}

static void while_a_thread_is_inside()
{
	latent_hook *hook = attach("work", linger, nullptr, nullptr);
	int status;

	inside = 0;
	released = false;
	std::thread thread(work, 0);
	while (!inside)
		usleep(100);

	/* Neither another hook on the same function nor a child of fork waits for it. */
	DETACH(attach("work", count, nullptr, &calls));
	if (!fork())
		_exit(latent_hook_detach(hook) || work(1) != 2);
	CHECK(wait(&status) > 0 && status == 0);

	released = true;
	DETACH(hook);
	CHECK_EQ(inside, 0);
	thread.join();
}

int main() /* NOLINT(bugprone-exception-escape): that would fail the test */
{
	struct sigaction action = {};

	action.sa_handler = jump_back;
	action.sa_flags = SA_ONSTACK;
	sigaction(SIGUSR1, &action, nullptr);
	for (unsigned int form : every_form) {
		every_way_out(form, false);
		every_way_out(form, true);
		unwinding_through_a_hooked_function(form);
	}
	jumps_inside_a_callback();
	detaching_from_inside();
	detaching_each_other();
	while_a_thread_is_inside();
	return 0;
}
