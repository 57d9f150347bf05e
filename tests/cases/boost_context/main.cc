/* Boost.Context fibers on small stacks. Half are destroyed while suspended, which unwinds them. */
#include <boost/context/fiber.hpp>
#include <vector>

#include "check.h"

using boost::context::fiber;

enum {
	FIBERS = 40,
	VALUES = 20
};
static int slot, released;

struct Lease {
	~Lease()
	{
		released++;
	}
};

KEEP void hand_over(fiber &sink, int value)
{
	slot = value;
	sink = std::move(sink).resume();
	BARRIER();
}

KEEP void dive(fiber &sink, int left, int value)
{
	if (left)
		dive(sink, left - 1, value);
	else
		hand_over(sink, value);
	BARRIER();
}

KEEP void produce(fiber &sink, int id)
{
	Lease lease;

	for (int i = 0; i < VALUES; i++)
		dive(sink, (id + i) % 4, id * i);
}

KEEP int pull(fiber &source)
{
	source = std::move(source).resume();
	return slot;
}

int main()
{
	std::vector<fiber> fibers;

	fibers.reserve(FIBERS);
	for (int id = 0; id < FIBERS; id++)
		fibers.emplace_back(std::allocator_arg, boost::context::fixedsize_stack(16384),
		                    [id](fiber &&sink) {
					    produce(sink, id);
					    return std::move(sink);
				    });
	for (int i = 0; i <= VALUES; i++)
		for (int id = 0; id < FIBERS; id++)
			if (id % 2 || i <= VALUES / 2)
				CHECK(pull(fibers[id]) == id * i || i == VALUES);
	CHECK_EQ(released, FIBERS / 2);
	fibers.clear();
	CHECK_EQ(released, FIBERS);
}
