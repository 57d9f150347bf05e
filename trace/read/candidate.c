#include "trace/read/candidate.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "common/glibc.h"
#include "common/pattern.h"
#include "heap/memory.h"

static bool symbol_matches(const char *pattern, const char *symbol, const char *module)
{
	bool matches;
	char *name;

	if (symbol_is_plain(symbol))
		return pattern_matches(pattern, symbol, symbol, module);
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

/* glibc's headers turn a call of printf into __printf_chk, and one of open into __open64_2. */
static bool written_name_matches(const char *pattern, const char *symbol, const char *module)
{
	bool checks = !fnmatch("__?*_chk", symbol, 0) || !fnmatch("__?*_2", symbol, 0);
	char *name = checks ? xstrndup(symbol + 2, (size_t)(strrchr(symbol + 2, '_') - symbol - 2))
	                    : xstrdup(symbol);
	bool matches;

	if (!fnmatch("*[!f]64", name, 0))
		name[strlen(name) - 2] = '\0';
	matches = pattern_matches(pattern, name, NULL, module);
	free(name);
	return matches;
}

/* Frees @label. */
static bool label_matches(const char *pattern, char *label, const char *module)
{
	bool matches = pattern_matches(pattern, label, NULL, module);

	free(label);
	return matches;
}

/* Reports follow a namesake with "(ORIGIN)", and if need be with its module and address too. */
static bool origin_matches(const char *pattern, const struct candidate *function,
                           const char *origin)
{
	const char *name = function->name, *path = function->module, *module = basename(path);
	uint64_t address = function->address;

	return label_matches(pattern, xasprintf("%s (%s)", name, origin), path) ||
	       label_matches(pattern, xasprintf("%s (%s, %s)", name, origin, module), path) ||
	       label_matches(pattern, xasprintf("%s (%s+0x%" PRIx64 ")", name, origin, address),
	                     path) ||
	       label_matches(pattern,
	                     xasprintf("%s (%s, %s+0x%" PRIx64 ")", name, origin, module, address),
	                     path);
}

static bool namesake_matches(const char *pattern, struct candidate function)
{
	char *name = function.name ? xstrdup(function.name) : symbol_display_name(function.symbol);
	char *source;
	bool matches;

	function.name = name;
	if (function.find_source)
		function.find_source(&function);
	source = xasprintf("%s:%u", basename(function.file ?: ""), function.line);
	matches = origin_matches(pattern, &function, source) ||
	          origin_matches(pattern, &function, function.symbol ?: name) ||
	          origin_matches(pattern, &function, basename(function.module));
	free(source);
	free(name);
	return matches;
}

static bool any_name_matches(const char *pattern, const struct candidate *candidate)
{
	const char *symbol = candidate->symbol, *module = candidate->module;

	if (candidate->name ? pattern_matches(pattern, candidate->name, symbol, module)
	                    : symbol_matches(pattern, symbol, module))
		return true;
	for (const struct alias *alias = candidate->aliases; alias; alias = alias->next)
		if (symbol_matches(pattern, alias->symbol, module))
			return true;
	return symbol && is_glibc_part(basename(module), "libc") &&
	       written_name_matches(pattern, symbol, module);
}

static bool has_origin(const char *pattern)
{
	const char *close = strrchr(pattern, ')');

	/* A label that was cut in the middle may have lost the opening bracket. */
	return close && (strstr(pattern, " (") || strstr(pattern, "...")) &&
	       (!close[1] || close[1] == '#');
}

bool candidate_matches(const char *pattern, const struct candidate *candidate)
{
	const char *marks = label_marks(pattern);
	bool matches;
	char *label;

	if (any_name_matches(pattern, candidate))
		return true;
	if (!*marks)
		return has_origin(pattern) && namesake_matches(pattern, *candidate);
	label = xstrndup(pattern, (size_t)(marks - pattern));
	/* After a wildcard, the brackets are a set. */
	matches = marks[-1] != '*' && candidate_matches(label, candidate);
	free(label);
	return matches;
}

const char *pattern_advice(const char *pattern)
{
	if (strstr(pattern, ", ") && !strpbrk(pattern, "<>()"))
		return "\nA comma before a space is part of a name. To give a list, leave out the space.";
	return "";
}
