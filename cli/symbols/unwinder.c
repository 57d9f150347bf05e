#include "cli/symbols/unwinder.h"

#include <string.h>

#include "common/macros.h"

static const char *const needed[] = { "_Unwind_GetIP", "_Unwind_GetCFA", "_Unwind_SetGR",
	                              "_Unwind_SetIP", "_Unwind_Resume" };

static bool names_unwinder(const struct image *image, uint32_t type)
{
	const Elf64_Shdr *table = image_section_of_type(image, type);
	size_t count;
	const Elf64_Sym *symbols = image_contents(image, table, sizeof(*symbols), &count);
	const Elf64_Shdr *strings = image_linked(image, table);
	unsigned found = 0;

	for (size_t i = 0; i < count; i++) {
		const char *name = image_string(image, strings, symbols[i].st_name);

		for (size_t j = 0; symbols[i].st_shndx != SHN_UNDEF && j < ARRAY_SIZE(needed); j++)
			found |= (unsigned)!strcmp(name, needed[j]) << j;
	}
	return found == (1U << ARRAY_SIZE(needed)) - 1;
}

bool hides_unwinder(const struct image *image)
{
	/* What it would say as it aborts. */
	static const char complaint[] =
		"during phase1 personality function said it would stop here";
	size_t size;
	const char *constants = image_contents(image, image_section(image, ".rodata"), 1, &size);

	return constants && memmem(constants, size, complaint, sizeof(complaint) - 1) &&
	       !names_unwinder(image, SHT_DYNSYM) && !names_unwinder(image, SHT_SYMTAB);
}
