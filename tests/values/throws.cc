/* Exceptions and a cancellation that leave library calls. */
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <stdexcept>
#include <vector>

static int destroyed;

struct Guard {
	~Guard()
	{
		destroyed++;
	}
};

static int refuse(const void *, const void *)
{
	throw std::runtime_error("no order");
}

static void *sleeper(void *)
{
	Guard guard;

	for (;;)
		pause();
}

int main(int argc, char **)
{
	void (*volatile sort)(void *, size_t, size_t, int (*)(const void *, const void *)) = qsort;
	std::vector<int> numbers(2);
	pthread_t thread;

	try {
		Guard guard;

		numbers.at(static_cast<size_t>(argc) + 2) = 1;
	} catch (const std::out_of_range &) {
	}
	try {
		Guard guard;

		sort(numbers.data(), 2, sizeof(int), refuse);
	} catch (const std::runtime_error &) {
	}
	pthread_create(&thread, nullptr, sleeper, nullptr);
	pthread_cancel(thread);
	pthread_join(thread, nullptr);
	return destroyed != 3;
}
