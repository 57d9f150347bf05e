/*
 * Some functions read their return address. The loader's do, to learn which module calls. And a
 * function that jumps to either kind lends it its own. `latent cc` lists them all when it links;
 * in other modules they are sought here.
 *
 * Every byte is tried as the start of a jump. A false match has to hit one of a few places, and
 * costs a function no more than its exit callbacks.
 */
#include "hook/returns.h"

#include "arch_text.h"
#include "common/caller.h"
#include "common/macros.h"
#include "hook/frame.h"
#include "hook/select.h"
#include "module/file.h"
#include "module/frames.h"

#define UNTIMED_VERSION 1
#define SLOTS_MAX 32
#define RELOCATION_SYMBOL(info) ((size_t)((info) >> (sizeof(uintptr_t) == 8 ? 32 : 8)))

struct scan {
	struct site_table *table;
	uintptr_t slots[SLOTS_MAX]; /* of the GOT, for the loader's functions */
	size_t slot_count;
};

static const ElfW(Shdr) * linked(const struct module_file *file, const ElfW(Shdr) * section)
{
	return section && section->sh_link < file->section_count ? &file->sections[section->sh_link]
	                                                         : NULL;
}

static void find_slots_in(struct scan *scan, const struct module_file *file,
                          const ElfW(Shdr) * section)
{
	const ElfW(Shdr) *table = linked(file, section), *names = linked(file, table);
	const ElfW(Rela) *relocations = module_file_contents(file, section);
	const ElfW(Sym) *symbols = table ? module_file_contents(file, table) : NULL;
	const char *strings = names ? module_file_contents(file, names) : NULL;

	if (!relocations || !symbols || !strings || !names->sh_size || strings[names->sh_size - 1])
		return;
	for (size_t i = 0; i < section->sh_size / sizeof(*relocations); i++) {
		size_t index = RELOCATION_SYMBOL(relocations[i].r_info);

		if (index && index < table->sh_size / sizeof(*symbols) &&
		    symbols[index].st_name < names->sh_size && scan->slot_count < SLOTS_MAX &&
		    uses_caller(strings + symbols[index].st_name, CALLER_KEPT))
			scan->slots[scan->slot_count++] =
				scan->table->module->bias + relocations[i].r_offset;
	}
}

static void find_slots(struct scan *scan)
{
	struct module_file file;

	if (module_file_open(scan->table->module, &file))
		return;
	for (size_t i = 0; i < file.section_count; i++)
		if (file.sections[i].sh_type == SHT_RELA && file.sections[i].sh_flags & SHF_ALLOC)
			find_slots_in(scan, &file, &file.sections[i]);
	module_file_close(&file);
}

static void apply_list(struct site_table *table, struct module_table list)
{
	for (const int32_t *entry = list.start; entry < (const int32_t *)list.stop; entry++) {
		struct site *site =
			site_before(table, (uintptr_t)entry + (uintptr_t)(intptr_t)*entry);

		if (*entry && site)
			site->needs_return_address = true;
	}
}

/* How many bytes of code can be read from @address on. */
static size_t code_after(const struct module *module, uintptr_t address)
{
	const ElfW(Phdr) *segment = module_segment(module, address);

	if (!segment || (segment->p_flags & (PF_R | PF_X)) != (PF_R | PF_X))
		return 0;
	return module->bias + segment->p_vaddr + segment->p_memsz - address;
}

static bool is_slot(const struct scan *scan, uintptr_t address)
{
	for (size_t i = 0; i < scan->slot_count; i++)
		if (scan->slots[i] == address)
			return true;
	return false;
}

static bool lends_at(const struct scan *scan, uintptr_t address, size_t room)
{
	uintptr_t target = arch_hook_jump_target(address, room);
	const struct site *site;

	if (!target)
		return is_slot(scan, arch_hook_jump_slot(address, room));
	site = site_of_function(scan->table, target);
	if (site)
		return site->needs_return_address;
	room = code_after(scan->table->module, target);
	return room && is_slot(scan, arch_hook_jump_slot(target, room));
}

/* A function ends where the next site or the next unwind information starts. */
static size_t body_size(const struct site_table *table, const struct site *site)
{
	size_t size = code_after(table->module, site->body);

	if (site + 1 < table->sites + table->count)
		size = min(size, site_address(site + 1) - site->body);
	return min(size, frames_next_start(table->module, site->body) - site->body);
}

static bool reads(const struct site_table *table, const struct site *site)
{
	const ElfW(Phdr) *segment = module_segment(table->module, site->body);
	size_t size = body_size(table, site);
	uintptr_t text = size ? table->module->bias + segment->p_vaddr : 0;

	return size && arch_hook_reads_return_address((const uint8_t *)text, segment->p_memsz,
	                                              site->body - text, site->body - text + size);
}

static bool lends(const struct scan *scan, const struct site *site)
{
	size_t room = code_after(scan->table->module, site->body);
	size_t size = body_size(scan->table, site);

	for (size_t at = 0; at < size; at += ARCH_INSN_ALIGN)
		if (lends_at(scan, site->body + at, room - at))
			return true;
	return false;
}

void returns_examine(struct site_table *table)
{
	struct module_table untimed =
		module_table(table->module, LATENT_NOTE_UNTIMED, UNTIMED_VERSION);
	struct scan scan = { .table = table };
	bool found;

	if (table->returns_examined)
		return;
	table->returns_examined = true;

	if (untimed.version) {
		apply_list(table, untimed);
		return;
	}
	find_slots(&scan);
	found = scan.slot_count;
	for_each_site(site, table)
		if (reads(table, site))
			found = site->needs_return_address = true;
	while (found) {
		found = false;
		for_each_site(site, table)
			if (!site->needs_return_address && lends(&scan, site))
				found = site->needs_return_address = true;
	}
}
