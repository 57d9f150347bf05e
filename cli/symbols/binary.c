#include "cli/symbols/internal.h"

#include <errno.h>
#include <latent/note.h>
#include <string.h>

static int adopt(const struct image *image, const char *path, struct binary **binary)
{
	*binary = xcalloc(1, sizeof **binary);
	(*binary)->path = xstrdup(path);
	(*binary)->image = *image;
	return 0;
}

int binary_open(const char *path, struct binary **binary)
{
	struct image image;

	*binary = NULL;
	return image_open(&image, path, false) ?: adopt(&image, path, binary);
}

int binary_open_fd(int fd, const char *path, struct binary **binary)
{
	struct image image;

	*binary = NULL;
	return image_map(&image, fd, false) ?: adopt(&image, path, binary);
}

void binary_close(struct binary *binary)
{
	if (!binary)
		return;
	for (size_t i = 0; i < binary->function_count; i++)
		free(binary->functions[i].name);
	free(binary->functions);
	free((void *)binary->sites.sites);
	array_free(&binary->return_sites);
	line_index_free(binary->lines);
	image_close(&binary->debug_file);
	image_close(&binary->image);
	free(binary->path);
	free(binary);
}

const char *binary_strerror(int error)
{
	switch (-error) {
	case ENOEXEC:
		return "not an ELF executable or library";
	case ELIBBAD:
		return "a damaged or truncated ELF file";
	case ENOTSUP:
		return "not a 64-bit little-endian ELF file";
	default:
		return strerror(-error);
	}
}

const char *binary_path(const struct binary *binary)
{
	return binary->path;
}

unsigned binary_machine(const struct binary *binary)
{
	return binary->image.header->e_machine;
}

const struct image *binary_image(const struct binary *binary)
{
	return &binary->image;
}

size_t binary_build_id(const struct binary *binary, const uint8_t **id)
{
	return image_build_id(&binary->image, id);
}

const struct site_table *binary_sites(struct binary *binary)
{
	const struct image *image = &binary->image;
	struct site_table *sites = &binary->sites;
	const Elf64_Shdr *section;
	struct noted_table table;

	if (binary->read_sites)
		return sites;
	binary->read_sites = true;
	if (image_noted_table(image, LATENT_NOTE_ENTRIES, &table)) {
		if (table.version != 1)
			return sites;
		sites->origin = SITES_NOTE;
		sites->address = table.start;
		sites->sites = image_read_offsets(image, &table, &sites->count);
		return sites;
	}
	section = image_section(image, PLAIN_SITES_SECTION);
	if (section) {
		sites->origin = SITES_SECTION;
		sites->address = section->sh_addr;
		sites->sites = image_read_pointers(image, section, &sites->count);
	}
	return sites;
}
