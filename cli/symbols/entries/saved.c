#include "cli/symbols/entries/saved.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "cli/base/cache.h"
#include "cli/symbols/image.h"

/* A smaller file takes a few milliseconds, and would only fill the cache with every rebuild. */
#define LEAST_BYTES (512 << 10)
#define LONGEST_ID 64

/* The functions follow. */
struct saved_header {
	struct saved_key key;
	uint32_t count, checksum;
};

/* Returns how many bytes the file loads. */
static size_t add_up(const struct image *image, uint64_t *checksum)
{
	size_t total = 0;

	for (size_t i = 0; i < image->segment_count && total <= image->size; i++) {
		const Elf64_Phdr *segment = &image->segments[i];
		const uint8_t *bytes = image_array(image, segment->p_offset, segment->p_filesz, 1);

		if (segment->p_type != PT_LOAD || !bytes)
			continue;
		*checksum = crc32_z(*checksum, bytes, segment->p_filesz);
		total += segment->p_filesz;
	}
	return total;
}

void saved_open(struct saved *saved, struct binary *binary)
{
	const uint8_t *id;
	size_t id_size = min(binary_build_id(binary, &id), (size_t)LONGEST_ID), symbols;
	char name[2 * LONGEST_ID + 1], *folder;
	struct stat command;

	*saved = (struct saved){ 0 };
	if (!id_size || add_up(binary_image(binary), &saved->key.checksum) < LEAST_BYTES ||
	    stat("/proc/self/exe", &command) || !(folder = cache_try_folder("entries")))
		return;
	binary_functions(binary, &symbols);
	saved->key.symbols = symbols;
	saved->key.command_size = (uint64_t)command.st_size;
	saved->key.command_time = (uint64_t)command.st_mtime;
	for (size_t i = 0; i < id_size; i++)
		snprintf(name + 2 * i, 3, "%02x", id[i]);
	saved->path = xasprintf("%s/%s", folder, name);
	free(folder);
}

static uint32_t checksum_of(const struct entries *entries)
{
	return (uint32_t)crc32_z(0, (const uint8_t *)entries->functions.items,
	                         entries->functions.count * sizeof(struct function_entry));
}

bool saved_read(const struct saved *saved, struct entries *entries)
{
	FILE *file = saved->path ? fopen(saved->path, "rbe") : NULL;
	struct saved_header header;
	struct function_entry entry;
	bool whole;

	if (!file)
		return false;
	whole = fread(&header, sizeof(header), 1, file) &&
	        !memcmp(&header.key, &saved->key, sizeof(header.key));
	while (whole && fread(&entry, sizeof(entry), 1, file))
		memcpy(array_push(&entries->functions, entry), &entry, sizeof(entry));
	fclose(file);
	if (whole && entries->functions.count == header.count &&
	    checksum_of(entries) == header.checksum)
		return true;
	entries->functions.count = 0;
	return false;
}

/* A file that is cut short, or that two commands write at once, fails its checksum. */
void saved_write(const struct saved *saved, const struct entries *entries)
{
	FILE *file = saved->path && entries->functions.count ? fopen(saved->path, "wbe") : NULL;
	struct saved_header header = { saved->key, (uint32_t)entries->functions.count,
		                       checksum_of(entries) };

	if (!file)
		return;
	fwrite(&header, sizeof(header), 1, file);
	fwrite(entries->functions.items, sizeof(struct function_entry), header.count, file);
	fclose(file);
}

void saved_close(struct saved *saved)
{
	free(saved->path);
}
