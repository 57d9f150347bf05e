/* What a C++ program keeps its requests in. */
#include <array>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "kept.h"

enum class Kind {
	Get,
	Put
};

struct User {
	long pad;
	std::string name;
};

struct Request {
	Kind kind;
	std::unique_ptr<User> user;
	std::shared_ptr<User> owner;
	std::unique_ptr<char, void (*)(void *)> raw{ static_cast<char *>(calloc(1, 4)), free };
	std::vector<User> friends;
	std::array<short, 3> ports;
	std::array<std::string, 2> names{ "first", "second" };
	std::atomic<int> tries;
	std::atomic<Kind> last;
	std::vector<bool> bits;
};

KEPT int serve(const Request &r)
{
	USE(r.kind == Kind::Put);
	return r.tries;
}

int main()
{
	Request r{};

	serve(r);
	r.kind = Kind::Put;
	r.user = std::make_unique<User>(User{ 0, "ann" });
	r.owner = std::make_shared<User>(User{ 0, std::string(30, 'b') });
	*r.raw = 'x';
	r.friends = { { 0, "cy" }, { 0, "di" } };
	r.ports = { 80, 443, 8080 };
	r.tries = 3;
	return serve(r) - 3;
}
