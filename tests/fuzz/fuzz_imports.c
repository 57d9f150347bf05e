/* The scanner of calls into libraries, and the look-up of exports, on any bytes. */
#include "cli/symbols/imports.h"
#include "input.h"

static bool is_wanted(const char *symbol)
{
	return *symbol != '_';
}

static void examine(struct binary *binary)
{
	const struct image *image = binary_image(binary);
	import_array imports = { 0 };
	struct exports exports;

	exports_open(&exports, image);
	image_imports(image, is_wanted, &imports);
	array_for_each(import, &imports) {
		/* No instruction may be diverted twice, and none that the file does not hold. */
		if (import > imports.items && import->kind != IMPORT_MISSED &&
		    import[-1].branch >= import->branch)
			abort();
		if (!image_at(image, import->branch, 1, 1))
			abort();
		exports_find(&exports, import->symbol);
	}
	array_free(&imports);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return with_binary(data, size, examine);
}
