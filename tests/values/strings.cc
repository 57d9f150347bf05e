/* The standard library's strings, in each way that they can be passed. */
#include <string>
#include <string_view>

#include "kept.h"

namespace shop
{
int opened = 9;

struct Base {
	long id = 4;
};

struct Order : Base {
	std::string item = "tea";
	static int made;
	int ship(int count) const;
};

int Order::made = 3;

KEPT int Order::ship(int count) const
{
	return count + static_cast<int>(item.size()) + opened + made;
}
} // namespace shop

// NOLINTNEXTLINE(performance-unnecessary-value-param)
KEPT size_t take(std::string copy, const std::string &same, std::string_view view, int after)
{
	USE(view[0]);
	return copy.size() + same.size() + view.size() + static_cast<size_t>(after);
}

KEPT std::string give(const shop::Order &order)
{
	return order.item + "!";
}

int main()
{
	shop::Order order;

	take("short", std::string(40, 'l'), std::string_view("viewed", 4), 1);
	take(std::string(200, 'x'), std::string("a\0b", 3), std::string_view("v").substr(1), 2);
	give(order);
	return order.ship(2) - 17;
}
