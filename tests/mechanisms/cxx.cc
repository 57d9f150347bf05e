// What only C++ has: namespaces, overloads, lambdas, references and exceptions.
#include <latent/latent.h>
#include <string>
#include <thread>

#include "check.h"

enum class Colour : signed char {
	red = -1
};

namespace app
{
static int pick(int number)
{
	return number;
}

LATENT_DEFINE_KEY(verbose, false);
LATENT_DEFINE_CALL(chooser, pick);
} // namespace app

namespace
{
LATENT_DEFINE_KEY(verbose, true);
LATENT_DEFINE_TRACEPOINT(app, said, (const std::string &, text), (Colour, colour), (int &, count));
} // namespace

struct Options {
	bool loud = latent_unlikely(app::verbose);
};

int negate(int number)
{
	return -number;
}

double negate(double number)
{
	return -number;
}

static void thrower(void *, const std::string &text, Colour colour, int &count)
{
	count += colour == Colour::red;
	throw text;
}

static_assert(LATENT_KIND(Colour) == LATENT_KIND_SIGNED, "an enumeration is its underlying type");
static_assert(LATENT_KIND(const std::string &) == LATENT_KIND_OPAQUE, "a class is not recorded");

int main()
{
	int count = 0;

	CHECK(!Options().loud && latent_likely(verbose));
	CHECK_EQ(latent_key_enable(&app::verbose), 0);
	CHECK_EQ(latent_key_disable(&verbose), 0);
	CHECK(Options().loud && !latent_likely(verbose));

	CHECK_EQ(latent_call_update(app::chooser, negate), 0);
	CHECK_EQ(latent_call(app::chooser)(3), -3);
	CHECK_EQ(latent_call_update(app::chooser, [](int number) { return number * number; }), 0);
	CHECK_EQ(latent_call_guarded(app::chooser, 3), 9);
	CHECK_EQ(latent_call_update(app::chooser, nullptr), 0);
	CHECK_EQ(latent_call(app::chooser)(3), 0);

	CHECK_EQ(latent_tracepoint_register(app, said, thrower, nullptr), 0);
	try {
		latent_trace(app, said, "hello", Colour::red, count);
	} catch (const std::string &text) {
		count += text == "hello";
	}
	CHECK_EQ(count, 2);
	// The throw must have ended this thread's grace section.
	std::thread([] {
		CHECK_EQ(latent_tracepoint_unregister(app, said, thrower, nullptr), 0);
	}).join();
	return 0;
}
