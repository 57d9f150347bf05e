/* Globs against libc's fnmatch(), C++ names, and the patterns made of both. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "common/glob.h"
#include "common/macros.h"
#include "symbols/pattern.h"
#include "symbols/qualified.h"

static const char *const names[][2] = {
	{ "_Z5parsePKc", "parse" },
	{ "_ZL6helperv", "helper" },
	{ "_ZN2nsL6helperEv.isra.0", "ns::helper" },
	{ "_ZNKR2ns4Type6methodEi", "ns::Type::method" },
	{ "_ZN2ns4TypeC2Ev", "ns::Type::Type" },
	{ "_ZN2ns4TypeD0Ev", "ns::Type::~Type" },
	{ "_ZN2ns4TypeixEm", "ns::Type::operator[]" },
	{ "_Znwm", "operator new" },
	{ "_ZN2ns4nameB5cxx11Ev", "ns::name" },
	{ "_ZN12_GLOBAL__N_14workEv", "(anonymous namespace)::work" },
	{ "_ZSt4swapIiEvRT_S1_", "std::swap" },
	{ "_ZNSt6vectorIN2ns4TypeESaIS1_EE9push_backERKS1_", "std::vector::push_back" },
	{ "_ZN4RingILi16EA3_cEC1Ev", "Ring::Ring" },
	{ "_ZNSaIcED2Ev", "std::allocator::~allocator" },
	{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
	{ "_ZZ4mainENKUlvE_clEv", "" },
	{ "_ZN99shortE", "" },
	{ "plain", "" },
};

static void qualified_names(void)
{
	char name[64];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		size_t length = qualified_name(names[i][0], name, sizeof(name) - 1);

		name[length] = '\0';
		if (strcmp(name, names[i][1]) != 0)
			fprintf(stderr, "%s gave %s\n", names[i][0], name);
		CHECK(!strcmp(name, names[i][1]));
		CHECK(!length || !qualified_name(names[i][0], name, length - 1));

		/* A symbol that is cut short gives a part of the name, or nothing. */
		for (size_t cut = 0; names[i][0][cut]; cut++) {
			char *part = strndup(names[i][0], cut);

			CHECK(qualified_name(part, name, sizeof(name)) <= length);
			free(part);
		}
	}
}

static void globs(void)
{
	static const char *const items[] = { "a",     "b",    "c",    "*",    "*",   "?",
		                             "[a-b]", "[!a]", "[]a]", "[a-]", "\\*", "]" };
	unsigned int seed = 1;
	int matches = 0;

	for (int round = 0; round < 50000; round++) {
		char pattern[64] = "", text[8] = "", *end = pattern;

		for (int n = rand_r(&seed) % 6; n; n--)
			end = stpcpy(end, items[(size_t)rand_r(&seed) % ARRAY_SIZE(items)]);
		for (int n = rand_r(&seed) % 6; n--;)
			text[n] = "aabbc*]-"[rand_r(&seed) % 8];
		CHECK_EQ(glob_match(pattern, text), !fnmatch(pattern, text, 0));
		matches += glob_match(pattern, text);
	}
	CHECK(matches > 1000);
	CHECK(glob_match("operator[]", "operator[]"));
}

static void patterns(void)
{
	const char *path = "/usr/lib/libdb.so.5";

	CHECK(patterns_match("parse", "parse.constprop.0.isra.0", path));
	CHECK(!patterns_match("parse", "parser", path));
	CHECK(patterns_match("*.part.*", "parse.part.0", path));
	CHECK(patterns_match("ns::Type::*", "_ZN2ns4Type3getEv", path));
	CHECK(patterns_match("_ZN2ns4Type3getEv", "_ZN2ns4Type3getEv.cold", path));
	CHECK(!patterns_match("Type::get", "_ZN2ns4Type3getEv", path));
	CHECK(patterns_match("T::operator\\,", "_ZN1TcmEi", path));
	CHECK(patterns_match("x@libc,open@libdb", "open", path));
	CHECK(!patterns_match("x@libdb,open@libc", "open", path));
	CHECK(patterns_reach("x@libdb.so", path) && patterns_reach("x@libdb.so.5", path));
	CHECK(patterns_reach("x@/usr/*", path) && !patterns_reach("x@usr*,x@libd", path));
	CHECK(patterns_cover("@libdb", path) && patterns_cover("a,*", path));
	CHECK(!patterns_cover("a*,*@libc", path));
	CHECK(patterns_match_module("prog,libd?", path) && !patterns_match_module("db", path));
	CHECK(patterns_valid("a,@b") && !patterns_valid("a,") && !patterns_valid("a@"));
}

int main(void)
{
	qualified_names();
	globs();
	patterns();
	return 0;
}
