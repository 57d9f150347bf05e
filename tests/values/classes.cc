/* C++ calls whose values are known: test_values.py has them. */
#include <stdexcept>
#include <string>

#include "kept.h"

enum class Mode : unsigned char {
	Read,
	Write = 200
};

struct Plain {
	long a, b;
	Plain(long first, long second) : a(first), b(second)
	{
	}
	Plain(const Plain &) = default;
};

/* As small as Plain, but passed by its address. */
struct Owner {
	long a, b;
	~Owner()
	{
		USE(a);
	}
};

struct Holder {
	Owner owner;
};

struct Account {
	long balance;
	explicit Account(long opening);
	long add(int amount, Mode mode);
};

KEPT Account::Account(long opening) : balance(opening)
{
}

KEPT long Account::add(int amount, Mode mode)
{
	USE(mode);
	return balance += amount;
}

KEPT int by_value(Plain plain, Holder holder, int after) // NOLINT
{
	USE(plain.a + plain.b + holder.owner.b);
	return after;
}

KEPT Owner make(int a)
{
	return Owner{ a, a };
}

KEPT bool refer(const std::string &name, int &&moved, int after)
{
	return name.size() > static_cast<size_t>(moved) + static_cast<size_t>(after);
}

template <typename... Types> KEPT double sum(Types... numbers)
{
	return (numbers + ...);
}

KEPT int fail(int code)
{
	throw std::runtime_error(std::to_string(code));
}

int main()
{
	Account account(100);

	account.add(-30, Mode::Write);
	by_value(Plain(1, 2), Holder{}, 3);
	make(4);
	refer("name", 0, 1);
	sum(1, 2.5);
	try {
		return fail(9);
	} catch (const std::exception &) {
		return 0;
	}
}
