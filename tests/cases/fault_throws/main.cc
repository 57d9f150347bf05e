/* A fault at a function's first instruction becomes an exception. */
#include <csignal>

#include "check.h"

KEEP void on_fault(int number)
{
	throw number;
}

KEEP int load(const int *from)
{
	return *from; /* NOLINT(clang-analyzer-core.NullDereference) */
}

int main()
{
	struct sigaction action = {};
	int sum = 0, one = 1;

	action.sa_handler = on_fault;
	action.sa_flags = SA_NODEFER;
	CHECK(sigaction(SIGSEGV, &action, nullptr) == 0);
	for (int i = 0; i < 200; i++) {
		try {
			sum += load(i % 2 ? &one : nullptr);
		} catch (int number) {
			sum += 10 * (number == SIGSEGV);
		}
	}
	CHECK_EQ(sum, 1100);
}
