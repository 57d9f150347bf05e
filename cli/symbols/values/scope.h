/* Looking up a binary's globals, enumerators and types by name. */
#ifndef CLI_SYMBOLS_VALUES_SCOPE_H
#define CLI_SYMBOLS_VALUES_SCOPE_H

#include "cli/symbols/values/signature.h"
#include "heap/map.h"

enum lookup {
	LOOKUP_FOUND,
	LOOKUP_NONE,
	LOOKUP_AMBIGUOUS,    /* several source files have their own */
	LOOKUP_NO_PLACE,     /* it was optimised away, or lies in another module */
	LOOKUP_THREAD_LOCAL, /* its address depends on the thread */
	LOOKUP_LOCAL,        /* it lives in the function's frame */
};

struct search_result {
	char *name;
	enum lookup outcome;
	Dwarf_Die entry;
	bool elsewhere; /* it has no place here, but another unit may define it */
};

/* Zero it and set the binary. It remembers the searches that went through the whole file. */
struct scope {
	struct binary *binary;
	ARRAY(struct search_result) results;
	ARRAY(char *) names;
	struct trace_map name_numbers; /* from 1, by the entry's address */
};

/* The function from which a name is seen. */
struct viewpoint {
	Dwarf_Die entry;  /* zeroed without DWARF */
	const char *name; /* with its namespaces */
};

/* Sets the type and the place of @value. Without DWARF, a global is an integer of its own size. */
enum lookup scope_variable(struct scope *scope, struct viewpoint *from, const char *name,
                           struct value *value);
/* If @tagged, it was written after `struct` or the like, and is no typedef. */
enum lookup scope_type(struct scope *scope, struct viewpoint *from, const char *name, bool tagged,
                       struct type *type);

/* If @type is a class that its unit only declares, looks for its members in the others. */
void scope_complete(struct scope *scope, struct type *type);

/* With its namespaces and classes. It belongs to the scope. */
const char *scope_full_name(struct scope *scope, Dwarf_Die *entry);

void scope_free(struct scope *scope);

/* Where the variable that @entry describes is. */
enum lookup global_from_entry(struct binary *binary, Dwarf_Die *entry, struct value_place *place);
/* The same by the symbol table, which also gives its @size. */
enum lookup global_from_symbol(struct binary *binary, const char *symbol, struct value_place *place,
                               uint64_t *size);

#endif
