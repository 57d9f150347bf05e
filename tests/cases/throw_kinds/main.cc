/* Throws that are rethrown, that happen during another, and that cross libc or a signal frame. */
#include <csignal>
#include <cstdlib>
#include <exception>
#include <stdexcept>

#include "check.h"

static int guards;

KEEP void quiet_failure()
{
	throw 1.5;
}

KEEP void guard_ends() noexcept
{
	try {
		quiet_failure();
	} catch (double) {
		guards += std::uncaught_exceptions();
	}
}

struct Guard {
	__attribute__((always_inline)) ~Guard()
	{
		guard_ends();
	}
};

KEEP void level(int left)
{
	Guard guard;

	if (!left)
		throw std::runtime_error("deep");
	level(left - 1);
}

KEEP void rethrower()
{
	try {
		level(2);
	} catch (...) {
		throw;
	}
}

KEEP int compare(const void *, const void *)
{
	throw std::runtime_error("in libc");
}

KEEP void sorter()
{
	int values[] = { 2, 1 };

	qsort(values, 2, sizeof(*values), compare);
}

KEEP void on_signal(int)
{
	throw std::runtime_error("in a handler");
}

KEEP void signalled()
{
	int (*volatile may_throw)(int) = raise;

	may_throw(SIGUSR1);
	BARRIER();
}

int main()
{
	void (*const throwers[])() = { rethrower, sorter, signalled };
	struct sigaction action = {};
	int caught = 0;

	action.sa_handler = on_signal;
	action.sa_flags = SA_NODEFER;
	CHECK(sigaction(SIGUSR1, &action, nullptr) == 0);
	for (int i = 0; i < 300; i++) {
		try {
			throwers[i % 3]();
		} catch (const std::runtime_error &) {
			caught++;
		}
	}
	CHECK(caught == 300 && guards == 300);
}
