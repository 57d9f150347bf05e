/* The reader of site tables, symbols and unwind tables, on any bytes. */
#include "cli/symbols/census.h"
#include "cli/toolchain/inventory.h"
#include "common/pattern.h"
#include "input.h"

static void check_functions(struct binary *binary)
{
	size_t count;
	struct function *functions = binary_functions(binary, &count);

	for (size_t i = 0; i < count; i++) {
		if (i && functions[i - 1].address >= functions[i].address)
			abort();
		if (binary_function_at(binary, functions[i].address) != &functions[i])
			abort();
		if (!pattern_matches("*@in*", function_name(&functions[i]), functions[i].symbol,
		                     binary_path(binary)))
			abort();
		free(alias_names(function_name(&functions[i]), functions[i].aliases));
	}
}

static void examine(struct binary *binary)
{
	inventory items = { 0 };
	struct census census;

	check_functions(binary);
	census_take(binary, &census);
	inventory_add(&items, binary, true);
	inventory_free(&items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return with_binary(data, size, examine);
}
