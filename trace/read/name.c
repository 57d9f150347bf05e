#include "trace/read/name.h"

#include <fnmatch.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "common/pattern.h"

/* The demangler's stack use grows with its input. */
#define MANGLED_MAX 8192
/* Back-references let a short symbol stand for an exponentially long name. */
#define DEMANGLED_MAX 65536

static const char *const clone_words[] = {
	"constprop", "isra",   "part",   "cold",        "llvm",    "lto_priv", "localalias",
	"clone",     "__uniq", "__part", "specialized", "argelim", "argprom",
};

/* Whether @dot starts a suffix that a compiler added: one of its words, or a bare number. */
static bool starts_clone_suffix(const char *dot)
{
	const char *word = dot + 1;
	size_t length = strcspn(word, ".");

	if (length && strspn(word, "0123456789") == length)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(clone_words); i++)
		if (strlen(clone_words[i]) == length && !memcmp(word, clone_words[i], length))
			return true;
	return false;
}

/* The length of @symbol without its clone suffixes and its version. */
static size_t stem_length(const char *symbol)
{
	if (!*symbol)
		return 0;
	for (const char *at = symbol + 1;; at++) {
		at += strcspn(at, ".@");
		if (*at != '.' || starts_clone_suffix(at))
			return (size_t)(at - symbol);
	}
}

struct demangling {
	jmp_buf too_long;
	size_t length;
	char text[DEMANGLED_MAX];
};

static void append_demangled(const char *text, size_t length, void *data)
{
	struct demangling *out = data;

	if (length > sizeof out->text - out->length)
		longjmp(out->too_long, 1);
	memcpy(out->text + out->length, text, length);
	out->length += length;
}

/* The callback forms of the demanglers keep their state on the stack, so they can be left early. */
static bool demangle(const char *stem, struct demangling *out)
{
	if (setjmp(out->too_long))
		return false;
	out->length = 0;
	/* Older Rust symbols are valid C++ symbols too, so Rust goes first. */
	if (rust_demangle_callback(stem, DMGL_NO_OPTS, append_demangled, out))
		return true;
	out->length = 0;
	return cplus_demangle_v3_callback(stem, DMGL_ANSI, append_demangled, out);
}

/* The demangler leaves out only the outermost parameters, and a thunk's are inside its name. */
static void drop_thunk_parameters(struct demangling *out)
{
	for (size_t at = out->length, depth = 0; at--;) {
		depth += out->text[at] == ')';
		if (out->text[at] == '(' && !--depth) {
			out->length = at;
			return;
		}
	}
}

char *symbol_display_name(const char *symbol)
{
	size_t length = stem_length(symbol);
	char *stem = xstrndup(symbol, length);
	struct demangling out;

	if (stem[0] != '_' || length > MANGLED_MAX || !demangle(stem, &out))
		return stem;
	if (!fnmatch("_ZT[hvc]*", stem, 0))
		drop_thunk_parameters(&out);
	free(stem);
	return xstrndup(out.text, out.length);
}

bool symbol_is_plain(const char *symbol)
{
	return symbol[0] != '_' && !strpbrk(symbol, ".@");
}

bool symbol_is_cold_part(const char *symbol)
{
	for (const char *at = symbol; (at = strstr(at, ".cold")); at++)
		if (!at[5] || at[5] == '.')
			return true;
	return false;
}

bool candidate_matches(const char *pattern, const struct candidate *candidate)
{
	const char *symbol = candidate->symbol, *module = candidate->module;
	bool matches;
	char *name;

	if (candidate->name || symbol_is_plain(symbol))
		return pattern_matches(pattern, candidate->name ?: symbol, symbol, module);
	/* Demangling is slow. A symbol has a W before its C++20 module. */
	if (pattern_covers(pattern, module))
		return true;
	if (!pattern_reaches(pattern, module) && !strpbrk(symbol, "W@"))
		return false;
	name = symbol_display_name(symbol);
	matches = pattern_matches(pattern, name, symbol, module);
	free(name);
	return matches;
}
