/* Names that are long, alike, or full of what patterns take for punctuation. */
#include <functional>
#include <map>
#include <string>

namespace a_namespace_with_a_long_name
{
template <class Key, class Value> struct Cache {
	Cache();
	void operator,(int)
	{
	}
	template <class Other> bool operator<(Other)
	{
		return true;
	}
	void operator[](char (*)[3])
	{
	}
	std::string text()
	{
		return "";
	}
};

template <class Key, class Value> Cache<Key, Value>::Cache() = default;

void overloaded_function_with_a_long_name(int)
{
}

void overloaded_function_with_a_long_name(long)
{
}

void run_the_first_of_two_jobs(const std::map<int, long> &)
{
	std::function<void()>([] {})();
	std::function<void()>([] {})();
}

void run_the_other_of_two_jobs(const std::map<int, long> &)
{
	std::function<void()>([] {})();
}
} // namespace a_namespace_with_a_long_name

int main()
{
	using namespace a_namespace_with_a_long_name;
	Cache<int, char(*)[3]> cache;

	cache.operator,(1);
	cache[nullptr];
	cache.text();
	overloaded_function_with_a_long_name(1);
	overloaded_function_with_a_long_name(1L);
	run_the_first_of_two_jobs({});
	run_the_other_of_two_jobs({});
	return cache < 1 ? 0 : 1;
}
