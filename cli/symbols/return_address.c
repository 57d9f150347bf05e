#include "cli/symbols/internal.h"

#include <latent/note.h>

bool binary_needs_return_address(struct binary *binary, uint64_t site)
{
	const struct function *function = binary_function_at(binary, site);
	address_array *marks = &binary->return_sites;
	struct noted_table table;

	if (!binary->examined_returns &&
	    image_noted_table(&binary->image, LATENT_NOTE_RETURN_MARKS, &table))
		marks->items = image_read_offsets(&binary->image, &table, &marks->count);
	binary->examined_returns = true;
	array_for_each(mark, marks)
		if (function && *mark - function->address < function->size)
			return true;
	return false;
}
