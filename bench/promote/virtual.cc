/* Evaluates an expression tree through virtual calls, and prints the result. */
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>

struct Node {
	virtual unsigned value(unsigned x) const = 0;
	virtual ~Node() = default;
};

struct Variable : Node {
	unsigned value(unsigned x) const override
	{
		return x;
	}
};

struct Constant : Node {
	unsigned number = static_cast<unsigned>(rand());

	unsigned value(unsigned) const override
	{
		return number;
	}
};

static std::unique_ptr<Node> grow(int depth);

template <typename Operation> struct Binary : Node {
	std::unique_ptr<Node> left, right;

	explicit Binary(int depth) : left(grow(depth - 1)), right(grow(depth - 1))
	{
	}

	unsigned value(unsigned x) const override
	{
		return Operation()(left->value(x), right->value(x));
	}
};

static std::unique_ptr<Node> grow(int depth)
{
	switch (depth ? 2 + rand() % 3 : rand() % 2) {
	case 0:
		return std::make_unique<Variable>();
	case 1:
		return std::make_unique<Constant>();
	case 2:
		return std::make_unique<Binary<std::plus<>>>(depth);
	case 3:
		return std::make_unique<Binary<std::multiplies<>>>(depth);
	default:
		return std::make_unique<Binary<std::bit_xor<>>>(depth);
	}
}

int main()
{
	std::unique_ptr<Node> tree = grow(6);
	unsigned sum = 0;

	for (unsigned x = 0; x < 200000; x++)
		sum += tree->value(x);
	printf("%u\n", sum);
}
