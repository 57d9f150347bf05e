#include "trace/read/name.h"

#include <demangle.h>
#include <fnmatch.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

/* The demangler's stack use grows with its input. */
#define MANGLED_MAX 8192
/* Back-references let a short symbol stand for an exponentially long name. */
#define DEMANGLED_MAX 65536
#define LIST_MAX 4096
#define MARK_NAMES_MAX 24
#define MARKS_MAX 128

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
static bool demangle(const char *stem, int options, struct demangling *out)
{
	if (setjmp(out->too_long))
		return false;
	out->length = 0;
	/* Older Rust symbols are valid C++ symbols too, so Rust goes first. */
	if (rust_demangle_callback(stem, DMGL_NO_OPTS, append_demangled, out))
		return true;
	out->length = 0;
	/* The limit would refuse every symbol of more than 1,024 bytes. */
	return cplus_demangle_v3_callback(stem, options | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
	                                  append_demangled, out);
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

const char *symbol_without_standard(const char *symbol)
{
	return fnmatch("__isoc[0-9][0-9]_?*", symbol, 0) ? symbol : symbol + strlen("__isoc23_");
}

char *symbol_display_name(const char *symbol)
{
	const char *start = symbol_without_standard(symbol);
	size_t length = stem_length(start);
	char *stem = xstrndup(start, length);
	struct demangling out;

	if (stem[0] != '_' || length > MANGLED_MAX || !demangle(stem, 0, &out))
		return stem;
	if (!fnmatch("_ZT[hvc]*", stem, 0))
		drop_thunk_parameters(&out);
	free(stem);
	return xstrndup(out.text, out.length);
}

/* Of the last list in brackets. The dots of a variadic function are no parameter. */
static int count_parameters(const char *text, const char *end)
{
	int depth = 0, count;

	while (end > text && end[-1] != ')')
		end--;
	if (end - text < 2 || end[-2] == '(')
		return 0;
	count = end[-2] != '.';
	do {
		end--;
		depth += !!strchr(")>]}", *end) - !!strchr("(<[{", *end);
		count += depth == 1 && *end == ',';
	} while (depth && end > text);
	return count;
}

int symbol_parameter_count(const char *symbol)
{
	char *stem = xstrndup(symbol, stem_length(symbol));
	struct demangling out;
	bool known =
		strlen(stem) <= MANGLED_MAX && demangle(stem, DMGL_PARAMS | DMGL_RET_DROP, &out);

	free(stem);
	return known ? count_parameters(out.text, out.text + out.length) : -1;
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

/* Whether the name is one of those in @list, which are separated by commas. */
static bool is_listed(const char *list, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = list; (at = strstr(at, name)); at++)
		if ((at == list || at[-1] == ',') && (!at[length] || at[length] == ','))
			return true;
	return false;
}

char *alias_names(const char *name, const struct alias *alias)
{
	char *list = xstrdup("");

	for (; alias && strlen(list) < LIST_MAX; alias = alias->next) {
		char *other = symbol_display_name(alias->symbol), *shorter = list;

		if (*other && *other != '_' && strcmp(other, name) != 0 &&
		    !is_listed(list, other)) {
			list = xasprintf("%s%s%s", shorter, *shorter ? "," : "", other);
			free(shorter);
		}
		free(other);
	}
	return list;
}

char *alias_mark(const char *names)
{
	if (!*names)
		return xstrdup("");
	return xasprintf(" [also %s]", strlen(names) > MARK_NAMES_MAX || strchr(names, '[')
	                                       ? "other names"
	                                       : names);
}

const char *label_marks(const char *label)
{
	const char *end = label + strlen(label), *marks = end, *open;

	while (marks > label && marks[-1] == ']' &&
	       (open = memrchr(label, '[', (size_t)(marks - label))) && open > label &&
	       open[-1] == ' ' && end - open < MARKS_MAX)
		marks = open - 1;
	return marks;
}

bool source_is_system(const char *path)
{
	static const char *const folders[] = { "/usr/include/", "/include/c++/", "/lib/gcc/",
		                               "/lib/clang/", "/rustc/" };

	for (size_t i = 0; i < sizeof(folders) / sizeof(*folders); i++)
		if (strstr(path, folders[i]))
			return true;
	return false;
}

bool function_is_system(const char *function, const char *file)
{
	static const char *const prefixes[] = { "std::", "__gthread_", "__glibcxx_" };

	for (size_t i = 0; !*file && i < sizeof(prefixes) / sizeof(*prefixes); i++)
		if (!strncmp(function, prefixes[i], strlen(prefixes[i])))
			return true;
	return source_is_system(file);
}
