#include "cli/symbols/inlining.h"

#include <dwarf.h>
#include <string.h>

#include "cli/symbols/dwarf.h"
#include "heap/map.h"
#include "trace/read/name.h"

/* Damaged entries could nest, or refer to each other, without end. */
#define MAX_DEPTH 128
#define MAX_REFERENCES 4

#define for_each_child(child, parent) \
	for (int end_ = dwarf_child(parent, child); !end_; end_ = dwarf_siblingof(child, child))

static const char *linkage_name(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
}

static Dwarf_Die declaration_of(Dwarf_Die entry)
{
	Dwarf_Attribute attribute;

	for (int i = 0; i < MAX_REFERENCES; i++)
		if (!dwarf_formref_die(
			    dwarf_attr(&entry, DW_AT_abstract_origin, &attribute)
				    ?: dwarf_attr(&entry, DW_AT_specification, &attribute),
			    &entry))
			break;
	return entry;
}

/* Allocated, or NULL. GCC gives a function of internal linkage no linkage name. */
static char *qualified_name(Dwarf_Die *function)
{
	Dwarf_Die declaration = declaration_of(*function), *scopes = NULL;
	char *name;
	int count;

	if (linkage_name(function))
		return symbol_display_name(linkage_name(function));
	if (!dwarf_diename(function))
		return NULL;
	name = xstrdup(dwarf_diename(function));
	count = dwarf_getscopes_die(&declaration, &scopes);
	for (int i = 1; i < count - 1; i++) {
		char *inner = name;

		if (!dwarf_diename(&scopes[i]))
			continue;
		name = xasprintf("%s::%s", dwarf_diename(&scopes[i]), inner);
		free(inner);
	}
	free(scopes);
	return name;
}

static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die child;

	for_each_child(&child, scope) {
		if (dwarf_tag(&child) != DW_TAG_subprogram && dwarf_haspc(&child, address) > 0) {
			*scope = child;
			return true;
		}
	}
	return false;
}

/* Fills @calls with the inlined calls around @address, outermost first, and returns their count. */
static size_t find_calls(struct binary *binary, const struct function *function, uint64_t address,
                         Dwarf_Die *calls)
{
	size_t count = 0;
	Dwarf_Die scope;

	if (!binary_function_entry(binary, function->address, &scope))
		return 0;
	for (int depth = 0; depth < MAX_DEPTH && enter_scope(&scope, address); depth++)
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			calls[count++] = scope;
	return count;
}

static bool find_call_line(Dwarf_Die *call, struct source_line *source)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) ||
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) ||
	    dwarf_getsrcfiles(dwarf_diecu(call, &unit, NULL, NULL), &files, NULL))
		return false;
	*source = (struct source_line){ dwarf_filesrc(files, file, NULL, NULL), (unsigned)line };
	return source->file;
}

bool binary_user_line(struct binary *binary, uint64_t address, struct source_line *source,
                      char **function)
{
	bool known = binary_source_line(binary, address, source);
	struct source_line outer = *source;
	Dwarf_Die calls[MAX_DEPTH];
	struct function *host;
	size_t count;

	if (!function && !(known && source_is_system(source->file)))
		return known;
	host = binary_function_at(binary, address);
	count = known && host ? find_calls(binary, host, address, calls) : 0;
	while (count && source_is_system(source->file) &&
	       find_call_line(&calls[count - 1], &outer)) {
		*source = outer;
		count--;
	}
	if (function)
		*function = (count ? qualified_name(&calls[count - 1]) : NULL)
		                    ?: (host ? xstrdup(function_name(host)) : NULL);
	return known;
}

struct inline_search {
	const char *pattern, *module;
	struct trace_map
		verdicts; /* by the address of a function's entry: 1 + whether it matches */
};

static bool is_sought(struct inline_search *search, Dwarf_Die *call)
{
	Dwarf_Die declaration = declaration_of(*call);
	uintptr_t verdict = trace_map_get(&search->verdicts, (uintptr_t)declaration.addr);
	const char *plain = dwarf_diename(call);
	struct candidate candidate = { .symbol = linkage_name(call) ?: plain,
		                       .module = search->module };
	char *name = NULL;

	if (verdict)
		return verdict > 1;
	/* Finding its scopes is slow. */
	if (plain && !linkage_name(call) && strstr(search->pattern, "::") &&
	    strstr(search->pattern, plain))
		candidate.name = name = qualified_name(call);
	verdict = candidate.symbol && candidate_matches(search->pattern, &candidate);
	trace_map_put(&search->verdicts, (uintptr_t)declaration.addr, 1 + verdict);
	free(name);
	return verdict;
}

/* NOLINTNEXTLINE(misc-no-recursion): its depth is bounded */
static bool holds_sought(struct inline_search *search, Dwarf_Die *scope, int depth)
{
	Dwarf_Die child;

	for_each_child(&child, scope) {
		bool is_call = dwarf_tag(&child) == DW_TAG_inlined_subroutine;

		if (is_call && is_sought(search, &child))
			return true;
		if ((is_call || dwarf_tag(&child) == DW_TAG_lexical_block) && depth < MAX_DEPTH &&
		    holds_sought(search, &child, depth + 1))
			return true;
	}
	return false;
}

static void add_host(string_array *hosts, const char *name)
{
	array_for_each(host, hosts)
		if (!strcmp(*host, name))
			return;
	array_push(hosts, name);
}

void binary_inlined_into(struct binary *binary, const char *pattern, string_array *hosts)
{
	struct inline_search search = { .pattern = pattern, .module = binary_path(binary) };
	size_t count;
	struct function *functions = binary_functions(binary, &count);
	Dwarf_Die entry;

	for (size_t i = 0; i < count; i++)
		if (binary_function_entry(binary, functions[i].address, &entry) &&
		    holds_sought(&search, &entry, 0))
			add_host(hosts, function_name(&functions[i]));
	trace_map_free(&search.verdicts);
}
