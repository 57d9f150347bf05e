#include "cli/base/text.h"
#include "check.h"
#include "cli/base/out.h"

static bool shortens(const char *name, size_t width, const char *wanted)
{
	char *text = text_shorten(name, width);
	bool same = !strcmp(text, wanted);

	if (!same)
		fprintf(stderr, "got %s\n", text);
	free(text);
	return same;
}

static void test_shortening(void)
{
	const char *name = "std::vector<std::pair<int, long>, alloc<int> >::push_back";

	CHECK(shortens(name, 0, name));
	CHECK(shortens(name, 50, "std::vector<std::pair<>, alloc<> >::push_back"));
	CHECK(shortens(name, 30, "std::vector<>::push_back"));
	CHECK(shortens(name, 18, "std::...:push_back"));
	CHECK(shortens("box<long long>::operator<<", 20, "box<>::operator<<"));
	CHECK(shortens("box<long long>::operator->", 20, "box<>::operator->"));
	CHECK(shortens("日本語日本語日本語", 12, "日...日本語"));
	CHECK(shortens("a\033[2J\xc2\x9b\xff\xed\xa0\x80é", 0,
	               "a\\x1b[2J\\xc2\\x9b\\xff\\xed\\xa0\\x80é"));
}

static bool escapes(void (*escape)(struct out *, const char *), const char *text,
                    const char *wanted)
{
	struct out *out = out_stdout();
	bool same;

	escape(out, text);
	out_char(out, 0);
	same = !strcmp(out->buffer, wanted);
	out->cursor = out->buffer;
	out_close(out);
	return same;
}

static void test_escaping(void)
{
	CHECK(escapes(out_json, "a\"\\\n\xc0\x80é", "\"a\\\"\\\\\\u000a��é\""));
	CHECK(escapes(out_json, "v<int></script><!--", "\"v<int>\\u003c/script>\\u003c!--\""));
	CHECK(escapes(out_csv, "plain", "plain"));
	CHECK(escapes(out_csv, "", ""));
	CHECK(escapes(out_csv, "f<\"a\", b>", "\"f<\"\"a\"\", b>\""));
	CHECK(escapes(out_csv, "=1+1", "'=1+1"));
	CHECK(escapes(out_csv, " @SUM(1,2)", "\"' @SUM(1,2)\""));
	CHECK(escapes(out_csv, "\t=1", "\\x09=1"));
}

int main(void)
{
	test_shortening();
	test_escaping();
	return 0;
}
