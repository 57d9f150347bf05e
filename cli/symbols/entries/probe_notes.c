/* Reads the notes that <sys/sdt.h> leaves. */
#include <latent/note.h>
#include <string.h>

#include "cli/symbols/entries/probes.h"
#include "cli/symbols/image.h"
#include "cli/symbols/sort.h"
#include "common/item.h"

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3
#define LONGEST_NAME 256

/* Three strings follow: the provider, the name and the arguments. */
struct sdt_note {
	uint64_t address, base, semaphore;
};

static bool is_tracepoint(const struct image *image, const char *name)
{
	struct noted_table table;
	const char *start;

	if (!image_noted_table(image, LATENT_NOTE_TRACEPOINTS, &table) ||
	    !(start = image_at(image, table.start, table.stop - table.start, 1)))
		return false;
	for_each_item(item, start, start + (table.stop - table.start))
		if (!strcmp(item_name(item), name))
			return true;
	return false;
}

static void read_arguments(struct probe_site *site, const char *text, const struct image *image)
{
	char *copy = xstrdup(text), *rest;

	/* An operand may have spaces in it, as in "8@[sp, 8]". */
	for (char *word = strtok_r(copy, " ", &rest); word && site->count < LATENT_MAX_ARGUMENTS;
	     word = strtok_r(NULL, " ", &rest))
		if (strchr(word, '@') || !strchr(text, '@'))
			site->arguments[site->count++] = probe_argument_parse(word, image);
	free(copy);
}

/* Where a linker has dropped a probe's code, it leaves 0 or the offset within that code. */
static bool is_code(const struct image *image, uint64_t address)
{
	for (size_t i = 0; i < image->section_count; i++)
		if (image->sections[i].sh_flags & SHF_EXECINSTR &&
		    address - image->sections[i].sh_addr < image->sections[i].sh_size)
			return image_at(image, address, 1, 1);
	return false;
}

static void add_note(probe_array *probes, const struct image *image, const char *body, size_t size)
{
	const Elf64_Shdr *base = image_section(image, ".stapsdt.base");
	const char *strings[3], *at = body + sizeof(struct sdt_note);
	struct probe_site site = { 0 };
	struct sdt_note note;
	uint64_t shift;

	if (size < sizeof(note))
		return;
	memcpy(&note, body, sizeof(note));
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		strings[i] = at;
		at = memchr(at, '\0', (size_t)(body + size - at));
		if (!at++)
			return;
	}
	/* The file may have been moved since it was linked. */
	shift = base && note.base ? base->sh_addr - note.base : 0;
	site.address = note.address + shift;
	site.semaphore = note.semaphore ? note.semaphore + shift : 0;
	site.name = xasprintf("%s:%s", strings[0], strings[1]);
	if (!note.address || !is_code(image, site.address) || strlen(site.name) > LONGEST_NAME ||
	    is_tracepoint(image, site.name)) {
		free(site.name);
		return;
	}
	read_arguments(&site, strings[2], image);
	array_push(probes, site);
}

probe_array probes_read(struct binary *binary)
{
	const struct image *image = binary_image(binary);
	const Elf64_Shdr *section = image_section(image, ".note.stapsdt");
	Elf_Data *notes = section ? elf_getdata_rawchunk(image->elf, (int64_t)section->sh_offset,
	                                                 section->sh_size, ELF_T_NHDR)
	                          : NULL;
	const char *bytes = notes ? notes->d_buf : NULL;
	probe_array probes = { 0 };
	GElf_Nhdr note;

	for (size_t at = 0, name, body;
	     bytes && (at = gelf_getnote(notes, at, &note, &name, &body));)
		if (note.n_type == NOTE_TYPE && note.n_namesz == sizeof(NOTE_OWNER) &&
		    !memcmp(bytes + name, NOTE_OWNER, sizeof(NOTE_OWNER)))
			add_note(&probes, image, bytes + body, note.n_descsz);
	sort_by_address(probes.items, probes.count, sizeof(*probes.items));
	return probes;
}

void probes_free(probe_array *probes)
{
	array_for_each(site, probes)
		free(site->name);
	array_free(probes);
}
