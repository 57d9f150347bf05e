#include "cli/toolchain/dynamic.h"

#include <string.h>

#include "heap/memory.h"

#ifndef DT_RELR
#define DT_RELRSZ 35
#define DT_RELR 36
#endif
#define DT_ANDROID_RELA 0x60000011

#define WORD sizeof(uint64_t)
#define RELR_BITS 63

typedef ARRAY(uint64_t) word_array;

static bool inside(const Elf64_Shdr *section, uint64_t address)
{
	return address - section->sh_addr < section->sh_size;
}

static void shrink_table(struct image *image, int64_t table_tag, int64_t size_tag, size_t size)
{
	uint64_t address = image_dynamic_entry(image, table_tag)->d_un.d_ptr;
	Elf64_Dyn *entry = image_dynamic_entry(image, size_tag);

	for (size_t i = 0; i < image->section_count; i++)
		if (image->sections[i].sh_addr == address &&
		    image->sections[i].sh_size == entry->d_un.d_val)
			image->sections[i].sh_size = size;
	entry->d_un.d_val = size;
}

static void drop_from_rela(struct image *image, const Elf64_Shdr *section)
{
	Elf64_Dyn *leading = image_dynamic_entry(image, DT_RELACOUNT);
	const Elf64_Dyn *plt = image_dynamic_entry(image, DT_JMPREL);
	size_t count, kept = 0, leading_count = leading ? leading->d_un.d_val : 0;
	Elf64_Rela *items = image_relocations(image, DT_RELA, DT_RELASZ, &count);
	uint64_t own;

	if (!count)
		return;
	/* A linker may count the PLT's relocations in, at the end. They have their own entry. */
	own = plt ? (plt->d_un.d_ptr - image_dynamic_entry(image, DT_RELA)->d_un.d_ptr) : 0;
	if (own && own < count * sizeof *items)
		count = own / sizeof *items;
	for (size_t i = 0; i < count; i++) {
		if (!inside(section, items[i].r_offset))
			items[kept++] = items[i];
		else if (i < leading_count)
			leading->d_un.d_val--;
	}
	if (kept == count)
		return;
	memset(items + kept, 0, (count - kept) * sizeof *items);
	shrink_table(image, DT_RELA, DT_RELASZ, kept * sizeof *items);
}

/* An even word is an address. An odd one is a bitmap of the 63 words that come next. */
static void unpack_relr(const uint64_t *words, size_t count, const Elf64_Shdr *except,
                        word_array *addresses)
{
	uint64_t next = 0;

	for (size_t i = 0; i < count; i++) {
		bool is_bitmap = words[i] & 1;
		uint64_t bits = is_bitmap ? words[i] >> 1 : 1;
		uint64_t address = is_bitmap ? next : words[i];

		next = address + (is_bitmap ? RELR_BITS : 1) * WORD;
		for (; bits; bits >>= 1, address += WORD)
			if (bits & 1 && !inside(except, address))
				array_push(addresses, address);
	}
}

static void pack_relr(const word_array *addresses, word_array *words)
{
	for (size_t i = 0; i < addresses->count;) {
		uint64_t next = *array_push(words, addresses->items[i++]) + WORD;

		for (;; next += RELR_BITS * WORD) {
			uint64_t bits = 0, gap;

			for (; i < addresses->count; i++) {
				gap = addresses->items[i] - next;
				if (gap >= RELR_BITS * WORD || gap % WORD)
					break;
				bits |= 1ULL << gap / WORD;
			}
			if (!bits)
				break;
			array_push(words, bits << 1 | 1);
		}
	}
}

static bool drop_from_relr(struct image *image, const Elf64_Shdr *section)
{
	const Elf64_Dyn *table = image_dynamic_entry(image, DT_RELR);
	const Elf64_Dyn *size = image_dynamic_entry(image, DT_RELRSZ);
	word_array addresses = { 0 }, packed = { 0 };
	size_t count = table && size ? size->d_un.d_val / WORD : 0;
	uint64_t *words = count ? image_at(image, table->d_un.d_ptr, count, WORD) : NULL;
	bool fits;

	if (!words)
		return !count;
	unpack_relr(words, count, section, &addresses);
	pack_relr(&addresses, &packed);
	fits = packed.count <= count;
	if (fits) {
		for (size_t i = 0; i < count; i++)
			words[i] = i < packed.count ? packed.items[i] : 1;
		shrink_table(image, DT_RELR, DT_RELRSZ, packed.count * WORD);
	}
	array_free(&addresses);
	array_free(&packed);
	return fits;
}

bool dynamic_drop_relocations(struct image *image, const Elf64_Shdr *section)
{
	if (image_dynamic_entry(image, DT_REL) || image_dynamic_entry(image, DT_ANDROID_RELA) ||
	    !drop_from_relr(image, section))
		return false;
	drop_from_rela(image, section);
	return true;
}

bool dynamic_needs(const struct image *image, const char *prefix)
{
	size_t count;
	const Elf64_Dyn *entries = image_dynamic(image, &count);

	for (size_t i = 0; i < count; i++) {
		const char *name;

		if (entries[i].d_tag != DT_NEEDED)
			continue;
		name = image_dynamic_string(image, &entries[i]);
		if (name && !strncmp(name, prefix, strlen(prefix)))
			return true;
	}
	return false;
}

static void drop_entry(struct image *image, Elf64_Dyn *entry)
{
	size_t count;
	Elf64_Dyn *last = image_dynamic(image, &count);

	last += count - 1;
	memmove(entry, entry + 1, (size_t)(last - entry) * sizeof *entry);
	*last = (Elf64_Dyn){ .d_tag = DT_NULL };
}

/* The text of @folder stays, since the linker may have made another string its tail. */
void dynamic_drop_run_path(struct image *image, const char *folder)
{
	Elf64_Dyn *entry =
		image_dynamic_entry(image, DT_RUNPATH) ?: image_dynamic_entry(image, DT_RPATH);
	char *path = image_dynamic_string(image, entry);
	char *colon = path ? strrchr(path, ':') : NULL;

	if (!path || strcmp(colon ? colon + 1 : path, folder) != 0)
		return;
	if (colon)
		*colon = '\0';
	else
		drop_entry(image, entry);
}
