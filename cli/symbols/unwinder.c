#include "cli/symbols/unwinder.h"

#include <string.h>

#include "common/macros.h"

static const char *const needed[] = { "_Unwind_GetIP", "_Unwind_GetCFA", "_Unwind_SetGR",
	                              "_Unwind_SetIP", "_Unwind_Resume" };

static bool names_unwinder(const struct image *image, uint32_t type)
{
	for (size_t i = 0; i < ARRAY_SIZE(needed); i++) {
		const Elf64_Sym *symbol = image_symbol(image, type, needed[i]);

		if (!symbol || symbol->st_shndx == SHN_UNDEF)
			return false;
	}
	return true;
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
