/* Globs against libc's fnmatch(), C++ names, and the patterns made of both. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "common/glob.h"
#include "common/macros.h"
#include "common/pattern.h"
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
	{ "_ZN2nsW4utilWP4part4Type3getEv", "ns::Type::get" },
	{ "_ZN3BoxIL5Color1EPFviEE3getEv", "Box::get" },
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

	CHECK(symbol_matches("parse", "parse.constprop.0.isra.0", path));
	CHECK(!symbol_matches("parse", "parser", path));
	CHECK(symbol_matches("*.part.*", "parse.part.0", path));
	CHECK(symbol_matches("ns::Type::*", "_ZN2ns4Type3getEv", path));
	CHECK(symbol_matches("_ZN2ns4Type3getEv", "_ZN2ns4Type3getEv.cold", path));
	CHECK(!symbol_matches("Type::get", "_ZN2ns4Type3getEv", path));
	CHECK(symbol_matches("T::operator\\,", "_ZN1TcmEi", path));
	CHECK(symbol_matches("x@libc,open@libdb", "open", path));
	CHECK(!symbol_matches("x@libdb,open@libc", "open", path));
	CHECK(pattern_reaches("x@libdb.so", path) && pattern_reaches("x@libdb.so.5", path));
	CHECK(pattern_reaches("x@/usr/*", path) && !pattern_reaches("x@usr*,x@libd", path));
	CHECK(pattern_covers("@libdb", path) && pattern_covers("a,*", path));
	CHECK(!pattern_covers("a*,*@libc", path));
	CHECK(pattern_matches_module("prog,libd?", path) && !pattern_matches_module("db", path));
	CHECK(pattern_is_valid("a,@b") && !pattern_is_valid("a,") && !pattern_is_valid("a@"));
}

/* Pattern, name, and whether they match. */
static const struct {
	const char *pattern, *name;
	bool matches;
} spellings[] = {
	{ "Cache::get", "Cache<int>::get<true>", true },
	{ "Cache<>::get<>", "Cache<Pair<int, long> >::get<(1>2)>", true },
	{ "Cache<Pair<>>::get", "Cache<Pair<int, long> >::get", true },
	{ "Cache<long>::get", "Cache<int>::get", false },
	{ "Cache<>::get", "Cache::get", false },
	{ "*::get", "make<Cache::get>", false },
	{ "*a::b*X*", "a<a::b, X>::b", true },
	{ "x,Map<int,long>::at,y", "Map<int, long>::at", true },
	{ "Map<int,*", "other", false },
	{ "*int, long>::at", "print", false },
	{ "*int, long>::at", "Map<int, long>::at", true },
	{ "Box<char [3]>::operator[]", "Box<char [3]>::operator[]<int>", true },
	{ "T::operator<,next", "next", true },
	{ "T::operator->,next", "next", true },
	{ "T::operator<", "T::operator< <int>", true },
	{ "T::operator<", "T::operator<< <int>", false },
	{ "T::operator", "T::operator<=>", false },
	{ "cooperator", "cooperator<int>", true },
	{ "T::operator,", "T::operator,", true },
	{ "operator,next", "next", true },
	{ "a,", "b", false },
	{ "Type::get", "Type@util.io:part::get", true },
	{ "Type@util::get", "Type@util::get", true },
	{ "Type@util::get@libdb", "Type@util::get", true },
	{ "get@other", "get@util", false },
	{ "core::drop", "core::drop::<fn() -> u8>", true },
	{ "sum", "sum.avx2", true },
	{ "std::...:push_back", "std::vector<int>::push_back", true },
	{ "t...x11]", "text[abi:cxx11]", true },
	{ "a\\x1b", "a\033", true },
};

static const char *const arguments[][2] = {
	{ "_ZN3BoxIiE3getEv", "Box<int>::get" },
	{ "_Z4makeIPKcLb1ELin3ELm4EEvv", "make<char const*, true, -3, 4ul>" },
	{ "_ZNSt6vectorIN2ns4TypeESaIS1_EE5clearEv",
	  "std::vector<ns::Type, std::allocator<ns::Type> >::clear" },
	{ "_ZN3BoxIL5Color1EJilEEC2Ev", "Box<(Color)1, int, long>::Box" },
	{ "_ZNK3BoxclB5cxx11Ev", "Box::operator()[abi:cxx11]" },
	{ "_ZN3BoxIPFviElE3getEv", "Box<*, long>::get" },
};

static void shorter_names(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		fprintf(stderr, "%s on %s\n", spellings[i].pattern, spellings[i].name);
		CHECK_EQ(pattern_matches(spellings[i].pattern, spellings[i].name, NULL, "libdb.so"),
		         spellings[i].matches);
	}
	for (size_t i = 0; i < ARRAY_SIZE(arguments); i++)
		for (size_t j = 0; j < ARRAY_SIZE(arguments); j++)
			CHECK_EQ(symbol_matches(arguments[i][1], arguments[j][0], "prog"), i == j);
	CHECK(symbol_matches("*5parse*", "_Z5parse6Widget", "prog"));
	CHECK(!symbol_matches("*Widget*", "_Z5parse6Widget", "prog"));
	CHECK(symbol_matches("*UlvE*", "_ZZ4mainENKUlvE_clEv", "prog"));
}

int main(void)
{
	qualified_names();
	globs();
	patterns();
	shorter_names();
	return 0;
}
