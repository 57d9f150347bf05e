#include "cli/symbols/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <latent/note.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

bool may_stay_open(int fd)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	if ((rlim_t)fd >= limit.rlim_cur / 2)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	return (rlim_t)fd < limit.rlim_max / 2;
}

/* Takes @fd, which is -1 with errno set if it could not be opened. */
static int adopt(int fd, const char *path, struct binary **binary)
{
	struct image image;
	int error = fd < 0 ? -errno : image_map(&image, fd, false);

	*binary = NULL;
	if (fd >= 0 && (error || !may_stay_open(fd))) {
		elf_cntl(image.elf, ELF_C_FDDONE);
		close(fd);
		fd = -1;
	}
	if (error)
		return error;
	*binary = xmalloc(sizeof **binary);
	**binary = (struct binary){ .path = xstrdup(path), .fd = fd, .image = image };
	if (fd >= 0 && image.size > IMAGE_COPY_MAX)
		binary_watch_file(*binary, fd);
	return 0;
}

int binary_open(const char *path, struct binary **binary)
{
	return adopt(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), path, binary);
}

int binary_open_fd(int fd, const char *path, struct binary **binary)
{
	return adopt(fcntl(fd, F_DUPFD_CLOEXEC, 0), path, binary);
}

void binary_close(struct binary *binary)
{
	if (!binary)
		return;
	for (size_t i = 0; i < binary->function_count; i++)
		free(binary->functions[i].name);
	free(binary->functions);
	free(binary->aliases);
	free(binary->symbols);
	array_free(&binary->mapped);
	free((void *)binary->sites.sites);
	array_free(&binary->return_sites);
	array_free(&binary->entries.functions);
	line_index_free(binary->lines);
	dwfl_end(binary->dwfl);
	image_close(&binary->image);
	if (binary->fd >= 0)
		close(binary->fd);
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

const struct site_section *binary_sites(struct binary *binary)
{
	const struct image *image = &binary->image;
	struct site_section *sites = &binary->sites;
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
