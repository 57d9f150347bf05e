/* What a function takes and returns, and where each of those values is. */
#ifndef CLI_SYMBOLS_VALUES_SIGNATURE_H
#define CLI_SYMBOLS_VALUES_SIGNATURE_H

#include <elfutils/libdw.h>

#include "cli/symbols/binary.h"
#include "cli/symbols/convention.h"
#include "heap/memory.h"
#include "trace/format.h"

/* It borrows from its spec or its binary. */
struct value {
	const char *name; /* may be NULL */
	enum trace_type type;
	uint32_t size;
	Dwarf_Die enumeration;      /* of a TRACE_TYPE_ENUM */
	struct value_source source; /* but an address is the file's own */
};

typedef ARRAY(struct value) value_array;

/* It holds only values whose place is certain. A result that is not has SOURCE_NONE. */
struct signature {
	value_array arguments;
	struct value result;
};

/* False if there is no debugging information for @function. Its own code starts at @body. */
bool signature_from_dwarf(struct signature *signature, struct binary *binary,
                          const struct function *function, uint64_t body);

/* Whether the compiler made @symbol from another function, so that its parameters may differ. */
bool symbol_is_clone(const char *symbol);

#endif
