/* The reader of prototypes and source lines, on any bytes. */
#include <string.h>

#include "cli/symbols/values/signature.h"
#include "input.h"

/* The runtime copies this many bytes. */
static void check_value(const struct value *value)
{
	if (value->source.kind == SOURCE_NONE)
		return;
	if (value->size > sizeof(uint64_t) || (!value->size && value->type != TRACE_TYPE_OPAQUE))
		abort();
	if (value->name && strlen(value->name) == SIZE_MAX)
		abort();
}

static void examine(struct binary *binary)
{
	size_t count;
	const struct function *functions = binary_functions(binary, &count);

	for (const struct function *function = functions; count--; function++) {
		struct signature signature = { 0 };
		struct source_line line;

		binary_source_line(binary, function->address, &line);
		signature_from_dwarf(&signature, binary, function, function->address + 8);
		array_for_each(argument, &signature.arguments)
			check_value(argument);
		check_value(&signature.result);
		array_free(&signature.arguments);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return with_binary(data, size, examine);
}
