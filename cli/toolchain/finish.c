/*
 * clang has its own assembler and, under LTO, generates code inside the linker, so its sites can
 * be had only from the linked file. They are in a table of pointers, as are those of objects built
 * with a plain -fpatchable-function-entry. That table is rewritten here in latent's form, which
 * takes half the space and no relocations.
 */
#include "cli/toolchain/finish.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "abi/branches.h"
#include "cli/base/message.h"
#include "cli/symbols/binary.h"
#include "cli/symbols/frame.h"
#include "cli/toolchain/dynamic.h"
#include "cli/toolchain/entries.h"

#define SITE_REACH 16UL /* no site is longer */

typedef ARRAY(uint64_t) site_array;

struct linked {
	const char *path;
	const struct target *target;
	struct image image;
	struct noted_table table;
	Elf64_Shdr *plain;
	site_array sites;
};

static bool linked_by_mold(const struct image *image)
{
	size_t size;
	const char *comment = image_contents(image, image_section(image, ".comment"), 1, &size);

	return comment && memmem(comment, size, "mold ", strlen("mold "));
}

/*
 * A program that walks the compiler's table itself must find it as the compiler left it. Linkers
 * define the table's __start_ symbol only if it is used, except for mold, which always does.
 */
static bool program_reads_table(const struct image *image)
{
	return image_symbol(image, SHT_SYMTAB, "__start_" PLAIN_SITES_SECTION) &&
	       !linked_by_mold(image);
}

static void measure_room(struct binary *binary, struct linked_room *room)
{
	for (size_t ahead = 0; ahead < min(SITE_REACH, room->size); ahead++) {
		const struct function *function = binary_function_at(binary, room->address + ahead);

		if (function) {
			room->before = ahead;
			room->size =
				min(room->size, function->address + function->size - room->address);
			return;
		}
	}
}

static void add_site(struct linked *linked, const struct linked_room *room)
{
	int at = linked->target->finish_site(room);

	if (at >= 0)
		array_push(&linked->sites, room->address + (size_t)at);
}

static struct binary *open_linked(const struct linked *linked)
{
	struct binary *binary;
	int error = binary_open(linked->path, &binary);

	if (error)
		die("cannot read %s: %s", linked->path, binary_strerror(error));
	return binary;
}

static void gather_plain_sites(struct linked *linked)
{
	size_t count;
	uint64_t *rooms = image_read_pointers(&linked->image, linked->plain, &count);
	struct binary *binary = open_linked(linked);

	for (size_t i = 0; i < count; i++) {
		struct linked_room room = { .address = rooms[i] };

		room.code = rooms[i] ? image_rest(&linked->image, rooms[i], &room.size) : NULL;
		if (room.code) {
			measure_room(binary, &room);
			add_site(linked, &room);
		}
	}
	binary_close(binary);
	free(rooms);
}

static void add_lost_site(struct linked *linked, uint64_t function, size_t size)
{
	uint8_t *code = image_at(&linked->image, function, size, 1);
	int at = code ? linked->target->find_clang_room(code, size) : -1;

	if (at >= 0)
		add_site(linked, &(struct linked_room){ function + (size_t)at, code + at,
		                                        size - (size_t)at, 0 });
}

/* With --gc-sections, gold drops all of clang's table, and others drop parts of it after -r. */
static void gather_lost_sites(struct linked *linked)
{
	const struct image *image = &linked->image;
	struct frame_reader reader;
	struct fde fde;
	size_t count;
	const Elf64_Sym *symbols = image_contents(image, image_section_of_type(image, SHT_SYMTAB),
	                                          sizeof *symbols, &count);

	frame_reader_init(&reader, image);
	while (frame_reader_next(&reader, &fde))
		add_lost_site(linked, fde.start, fde.end - fde.start);
	/* Code that is built for size often has no unwind tables. */
	for (size_t i = 0; i < count; i++)
		if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
		    symbols[i].st_shndx != SHN_UNDEF)
			add_lost_site(linked, symbols[i].st_value, symbols[i].st_size);
}

static void add_listed_site(struct linked *linked, uint64_t address)
{
	size_t size;
	uint8_t *code = image_rest(&linked->image, address, &size);

	if (code && linked->target->settle_site)
		linked->target->settle_site(code, size);
	array_push(&linked->sites, address);
}

/* Folding identical functions can leave two entries for one site. */
static void gather_sites(struct linked *linked)
{
	site_array *sites = &linked->sites;
	size_t count, kept = 0;
	uint64_t *listed = image_read_offsets(&linked->image, &linked->table, &count);

	for (size_t i = 0; i < count; i++)
		if (listed[i])
			add_listed_site(linked, listed[i]);
	free(listed);
	if (linked->plain)
		gather_plain_sites(linked);
	if (linked->target->find_clang_room)
		gather_lost_sites(linked);
	array_sort(sites, compare_addresses);
	for (size_t i = 0; i < sites->count; i++)
		if (!kept || sites->items[kept - 1] != sites->items[i])
			sites->items[kept++] = sites->items[i];
	sites->count = kept;
}

static int32_t offset_between(const struct linked *linked, uint64_t from, uint64_t to)
{
	int64_t offset = (int64_t)(to - from);

	if (offset != (int32_t)offset)
		die("%s spans more than 2 GB, which its table of sites cannot reach", linked->path);
	return (int32_t)offset;
}

/* Lists the sites from @start on, and points the note @at to them. */
static struct latent_note *write_table(struct linked *linked, uint64_t at, uint64_t start)
{
	size_t count = linked->sites.count;
	int32_t *entries = image_at(&linked->image, start, count, sizeof *entries);
	struct latent_note *note = image_at(&linked->image, at, 1, sizeof *note);

	if (!note || (count && !entries))
		die("the linker left latent's table of sites outside %s", linked->path);
	for (size_t i = 0; i < count; i++)
		entries[i] =
			offset_between(linked, start + i * sizeof *entries, linked->sites.items[i]);
	note->start = offset_between(linked, at + offsetof(struct latent_note, start), start);
	note->stop = offset_between(linked, at + offsetof(struct latent_note, stop),
	                            start + count * sizeof *entries);
	return note;
}

/* The new name keeps other tools from reading offsets as pointers. */
static void rename_plain_section(struct linked *linked)
{
	struct image *image = &linked->image;
	char *name = (char *)image_string(image, image->section_names, linked->plain->sh_name);

	_Static_assert(sizeof ENTRIES_NAME <= sizeof PLAIN_SITES_SECTION, "the name must fit");
	memcpy(name, ENTRIES_NAME, sizeof ENTRIES_NAME);
}

/* Returns the number of entries for which there is no space. */
static size_t place_table(struct linked *linked)
{
	uint64_t start = linked->table.start;
	size_t space = (linked->table.stop - start) / sizeof(int32_t);
	size_t count = linked->sites.count;
	bool is_ours = linked->plain && !program_reads_table(&linked->image);

	if (count > space && !(is_ours && count <= linked->plain->sh_size / sizeof(int32_t)))
		return count - space;
	if (is_ours && dynamic_drop_relocations(&linked->image, linked->plain)) {
		rename_plain_section(linked);
		if (count > space)
			start = linked->plain->sh_addr;
	} else if (count > space) {
		return count - space;
	}
	write_table(linked, linked->table.note, start);
	return 0;
}

/*
 * Reading the code for uses of return addresses takes longer than patching it, so it is done here,
 * once. With too many to list, the note stays at version 0 and whoever traces does it again. Hooks
 * cannot, so it returns false if another link could make room.
 */
static bool list_untimed(struct linked *linked, struct reserve *reserve)
{
	site_array *sites = &linked->sites;
	struct noted_table table;
	struct binary *binary;
	size_t kept = 0;

	if (!image_noted_table(&linked->image, LATENT_NOTE_UNTIMED, &table))
		return true;
	binary = open_linked(linked);
	array_for_each(site, sites)
		if (binary_needs_return_address(binary, *site))
			sites->items[kept++] = *site;
	sites->count = kept;
	binary_close(binary);
	if (kept > (table.stop - table.start) / sizeof(int32_t)) {
		reserve->untimed = kept;
		return reserve->is_final;
	}
	write_table(linked, table.note, table.start)->version = 1;
	return true;
}

static void write_branches(struct linked *linked, const branch_array *branches)
{
	struct branch_entry *entries;
	struct latent_note *note;
	struct noted_table table;
	uint64_t at, anchor;

	if (!branches->count || !image_noted_table(&linked->image, LATENT_NOTE_BRANCHES, &table))
		return;
	entries = image_at(&linked->image, table.start, branches->count, sizeof *entries);
	note = image_at(&linked->image, table.note, 1, sizeof *note);
	if (!entries || !note)
		die("the linker left latent's table of branches outside %s", linked->path);
	at = table.start;
	anchor = at + (uint64_t)entries->site;
	array_for_each(branch, branches) {
		*entries++ = (struct branch_entry){
			offset_between(linked, at, anchor + (uint64_t)branch->site),
			offset_between(linked, at + offsetof(struct branch_entry, to),
			               anchor + (uint64_t)branch->to),
			branch->function_size,
		};
		at += sizeof *entries;
	}
	note->stop = offset_between(linked, table.note + offsetof(struct latent_note, stop), at);
}

static bool finish_sites(struct linked *linked, struct reserve *reserve)
{
	const struct target *target = linked->target;
	const Elf64_Shdr *own = image_section(&linked->image, ENTRIES_SECTION);
	size_t stub_bytes, missing;
	bool enough;

	/* A linker script can put the sections around the table anywhere. */
	if (own) {
		linked->table.start = own->sh_addr;
		linked->table.stop = own->sh_addr + own->sh_size;
	}
	linked->plain = image_section(&linked->image, PLAIN_SITES_SECTION);
	gather_sites(linked);
	missing = place_table(linked);
	if (missing)
		reserve->holes = (reserve->holes ? reserve_round(reserve->holes) : 1) + missing;
	stub_bytes = linked->sites.count * target->stub_size;
	enough = !reserve->stub_bytes || stub_bytes <= reserve->stub_bytes;
	if (!enough)
		reserve->stub_bytes = reserve_round(stub_bytes);
	enough = enough && !missing && list_untimed(linked, reserve);
	array_free(&linked->sites);
	return enough;
}

bool finish_module(const char *path, const struct target *target, const char *run_path,
                   const struct branch_table *branches, struct reserve *reserve)
{
	struct linked linked = { .path = path, .target = target };
	struct stat status;
	bool done = true;
	int error;

	/* Such as /dev/null, or no file at all after -### or -Wl,--version. */
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return true;
	error = image_open(&linked.image, path, true);
	if (error == -ENOEXEC)
		return true;
	if (error)
		die("cannot finish the table of sites in %s: %s", path, binary_strerror(error));
	if (image_noted_table(&linked.image, LATENT_NOTE_ENTRIES, &linked.table))
		done = finish_sites(&linked, reserve);
	else if (linked.image.header->e_type != ET_REL)
		print_warning("the link dropped latent's notes, so %s may have no sites\n"
		              "Have the linker script keep .note.latent, in a PT_NOTE segment.",
		              path);
	write_branches(&linked, &branches->branches);
	if (run_path && !dynamic_needs(&linked.image, "liblatent.so"))
		dynamic_drop_run_path(&linked.image, run_path);
	image_close(&linked.image);
	return done;
}
