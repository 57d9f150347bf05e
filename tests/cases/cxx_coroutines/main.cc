/* Two C++20 coroutines resume each other 200,000 times by symmetric transfer, in constant space. */
/* clang-tidy: skip, since it needs -std=c++20. */
#include <coroutine>
#include <exception>

#include "check.h"

struct Task {
	struct promise_type {
		Task get_return_object()
		{
			return { std::coroutine_handle<promise_type>::from_promise(*this) };
		}
		std::suspend_always initial_suspend()
		{
			return {};
		}
		std::suspend_never final_suspend() noexcept
		{
			return {};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
			std::terminate();
		}
	};
	std::coroutine_handle<> handle;
};

struct Transfer : std::suspend_always {
	std::coroutine_handle<> to;
	std::coroutine_handle<> await_suspend(std::coroutine_handle<>)
	{
		return to;
	}
};

static std::coroutine_handle<> players[2];
static int ticks;

KEEP void tick()
{
	ticks++;
}

static Task play(int id)
{
	for (int i = 0; i < 100000; i++) {
		tick();
		co_await Transfer{ {}, players[!id] };
	}
}

int main()
{
	players[0] = play(0).handle;
	players[1] = play(1).handle;
	players[0].resume();
	players[1].resume();
	CHECK_EQ(ticks, 200000);
}
