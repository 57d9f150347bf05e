/* Finds a binary's separate debug file where gdb would, and checks that the two belong together. */
#include "cli/symbols/internal.h"

#include <string.h>

#define BUILD_ID_MAX 64

static const char *debug_root(void)
{
	const char *root = getenv("LATENT_DEBUG_DIR");

	return root && *root ? root : "/usr/lib/debug";
}

/* The checksum in .gnu_debuglink: zlib's CRC-32. */
static uint32_t debuglink_crc(const uint8_t *data, size_t size)
{
	uint32_t table[256], crc = ~0U;

	for (uint32_t byte = 0; byte < ARRAY_SIZE(table); byte++) {
		table[byte] = byte;
		for (int bit = 0; bit < 8; bit++)
			table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320 : 0);
	}
	for (size_t i = 0; i < size; i++)
		crc = table[(crc ^ data[i]) & 0xff] ^ crc >> 8;
	return ~crc;
}

static bool belongs(const struct binary *binary, const struct image *debug, uint32_t crc)
{
	const uint8_t *own, *other;
	size_t size = binary_build_id(binary, &own);

	if (!size)
		return debuglink_crc(debug->data, debug->size) == crc;
	return image_build_id(debug, &other) == size && !memcmp(own, other, size) &&
	       image_section_of_type(debug, SHT_SYMTAB);
}

/* Frees @path. */
static bool try_file(struct binary *binary, char *path, uint32_t crc)
{
	if (!image_open(&binary->debug_file, path, false) &&
	    !belongs(binary, &binary->debug_file, crc))
		image_close(&binary->debug_file);
	free(path);
	return binary->debug_file.data;
}

static bool try_build_id(struct binary *binary)
{
	char hex[2 * BUILD_ID_MAX + 1];
	const uint8_t *id;
	size_t size = binary_build_id(binary, &id);

	if (size < 2 || size > BUILD_ID_MAX)
		return false;
	for (size_t i = 0; i < size; i++) {
		hex[2 * i] = "0123456789abcdef"[id[i] >> 4];
		hex[2 * i + 1] = "0123456789abcdef"[id[i] & 15];
	}
	hex[2 * size] = '\0';
	return try_file(binary, xasprintf("%s/.build-id/%.2s/%s.debug", debug_root(), hex, hex + 2),
	                0);
}

static void try_debuglink(struct binary *binary)
{
	const struct image *image = &binary->image;
	size_t size;
	const char *name = image_contents(image, image_section(image, ".gnu_debuglink"), 1, &size);
	char *folder;
	uint32_t crc;

	if (size <= sizeof crc || !memchr(name, 0, size - sizeof crc) || strchr(name, '/'))
		return;
	memcpy(&crc, name + size - sizeof crc, sizeof crc);
	folder = realpath(binary->path, NULL);
	if (!folder)
		return;
	*strrchr(folder, '/') = '\0';
	if (!try_file(binary, xasprintf("%s/%s", folder, name), crc) &&
	    !try_file(binary, xasprintf("%s/.debug/%s", folder, name), crc))
		try_file(binary, xasprintf("%s%s/%s", debug_root(), folder, name), crc);
	free(folder);
}

const struct image *binary_debug_file(struct binary *binary)
{
	if (!binary->sought_debug_file && !try_build_id(binary))
		try_debuglink(binary);
	binary->sought_debug_file = true;
	return binary->debug_file.data ? &binary->debug_file : NULL;
}
