/* Naming the variable at an address. */
#include <inttypes.h>

#include "cli/symbols/internal.h"
#include "trace/read/name.h"

char *binary_variable_name(struct binary *binary, uint64_t address)
{
	Dwfl_Module *module = binary_module(binary);
	Dwarf_Addr bias = 0;
	const char *found;
	char *name, *text;
	GElf_Off offset;
	GElf_Sym symbol;

	if (!module || !dwfl_module_getelf(module, &bias))
		return NULL;
	found = dwfl_module_addrinfo(module, address + bias, &offset, &symbol, NULL, NULL, NULL);
	if (!found || offset >= symbol.st_size)
		return NULL;
	name = symbol_display_name(found);
	if (!offset)
		return name;
	text = xasprintf("%s+%" PRIu64, name, offset);
	free(name);
	return text;
}
