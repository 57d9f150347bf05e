/* What a function takes and returns, and where each of those values is. */
#ifndef CLI_SYMBOLS_VALUES_SIGNATURE_H
#define CLI_SYMBOLS_VALUES_SIGNATURE_H

#include "cli/symbols/binary.h"
#include "cli/symbols/convention.h"
#include "cli/symbols/values/type.h"
#include "heap/memory.h"

/* A buffer's size is the next argument. */
enum value_role {
	VALUE_PLAIN,
	VALUE_SENT,   /* a buffer that the function reads */
	VALUE_FILLED, /* one that it writes, returning how much */
};

/* It borrows from its spec or its binary. */
struct value {
	const char *name; /* may be NULL */
	struct type type;
	struct value_place
		place; /* known only if it is certain; a STEP_SITE has the file's address */
	enum value_role role;
};

typedef ARRAY(struct value) value_array;

struct signature {
	value_array arguments;
	struct value result; /* void if there is none */
	Dwarf_Die entry;     /* of the function; zeroed without DWARF */
};

/* False if there is no debugging information for @function. Its own code starts at @body. */
bool signature_from_dwarf(struct signature *signature, struct binary *binary,
                          const struct function *function, uint64_t body);

/* Whether the compiler made @symbol from another function, so that its parameters may differ. */
bool symbol_is_clone(const char *symbol);

#endif
