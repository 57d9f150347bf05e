/* The library's own versions of what libc has, against libc's. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/env.h"
#include "base/memory.h"
#include "base/string.h"
#include "check.h"

#define SAME_FORMAT(size, ...)                                          \
	do {                                                            \
		char ours[128], theirs[128];                            \
		size_t length = string_format(ours, size, __VA_ARGS__); \
		snprintf(theirs, sizeof(theirs), __VA_ARGS__);          \
		theirs[(size)-1] = '\0';                                \
		CHECK(!strcmp(ours, theirs) && length == strlen(ours)); \
	} while (0)

static void test_copy(void)
{
	for (size_t from = 0; from < 20; from++) {
		for (size_t size = 0; size < 40; size++) {
			char ours[64], theirs[64];

			for (size_t i = 0; i < sizeof(ours); i++)
				ours[i] = theirs[i] = (char)i;
			bytes_copy(ours + 10, ours + from, size);
			memmove(theirs + 10, theirs + from, size);
			CHECK(!memcmp(ours, theirs, sizeof(ours)));
		}
	}
}

static void test_strings(void)
{
	char small[4];
	uint64_t number = 0;

	SAME_FORMAT(128, "%d %ld %zu %x %p %s%c%%", INT_MIN, LONG_MIN, SIZE_MAX, 255U,
	            (void *)small, "a", 'b');
	SAME_FORMAT(4, "%d", 123456);
	CHECK(string_copy(small, sizeof(small), "abc"));
	CHECK(!string_copy(small, sizeof(small), "wxyz") && !strcmp(small, "wxy"));
	CHECK(*string_to_number("18446744073709551615:", 10, &number) == ':' &&
	      number == UINT64_MAX);
	CHECK(string_to_number("fF", 16, &number) && number == 255);
	CHECK(!string_to_number("18446744073709551616", 10, &number));
	CHECK(!string_to_number("a", 10, &number));
}

static void test_memory(void)
{
	struct pool pool = { .size = 24 };
	char *memory = memory_grow(NULL, 0, 10), *block = pool_alloc(&pool);

	memory[9] = 1;
	memory = memory_grow(memory, 10, 1 << 20);
	CHECK(memory[9] == 1 && !memory[(1 << 20) - 1]);
	CHECK(!memory_grow(memory, 1 << 20, SIZE_MAX / 2) && memory[9] == 1);
	memory_free(memory, 1 << 20);

	memset(block, 1, pool.size);
	pool_free(&pool, block);
	CHECK(pool_alloc(&pool) == block && !block[0] && !block[23]);
}

static const char *early_path;

static void before_libc(void)
{
	early_path = env_get("PATH");
}

__attribute__((section(".preinit_array"), used)) static void (*const early)(void) = before_libc;

int main(void)
{
	test_copy();
	test_strings();
	test_memory();
	CHECK(early_path == getenv("PATH"));
	setenv("LATENT_TEST_LONGER", "1", 1);
	CHECK(!env_get("LATENT_TEST") && !strcmp(env_get("LATENT_TEST_LONGER"), "1"));
	return 0;
}
