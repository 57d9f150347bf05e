/*
 * `latent cc` marks the code that reads its return address. The loader's functions read theirs, to
 * learn which module calls. And a function that jumps to either kind lends it its own.
 *
 * The library has no decoder, so every byte is tried as the start of a jump. A false match has to
 * hit one of a few places, and costs a function no more than its exit callbacks.
 */
#include "hook/returns.h"

#include "arch_text.h"
#include "common/caller.h"
#include "common/macros.h"
#include "hook/frame.h"
#include "hook/select.h"
#include "module/file.h"
#include "module/frames.h"

#define RETURN_MARKS_VERSION 1
#define SLOTS_MAX 32
#define STRAYS_MAX 64
#define RELOCATION_SYMBOL(info) ((size_t)((info) >> (sizeof(uintptr_t) == 8 ? 32 : 8)))

struct scan {
	struct site_table *table;
	uintptr_t slots[SLOTS_MAX]; /* of the GOT, for the loader's functions */
	size_t slot_count;
	uintptr_t
		strays[STRAYS_MAX]; /* the ends of marked code without a site, such as cold parts */
	size_t stray_count;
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

static void apply_mark(struct scan *scan, uintptr_t mark)
{
	const struct module *module = scan->table->module;
	struct site *site = site_before(scan->table, mark);
	uintptr_t end = frames_next_start(module, mark);

	if (site && frames_next_start(module, site_address(site)) == end)
		site->needs_return_address = true;
	else if (scan->stray_count < STRAYS_MAX)
		scan->strays[scan->stray_count++] = end;
}

static bool apply_marks(struct scan *scan, struct module_table marks)
{
	bool any = false;

	for (const int32_t *mark = marks.start; mark < (const int32_t *)marks.stop; mark++) {
		if (*mark)
			apply_mark(scan, (uintptr_t)mark + (uintptr_t)(intptr_t)*mark);
		any |= *mark != 0;
	}
	return any;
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

static bool is_stray(const struct scan *scan, uintptr_t address)
{
	uintptr_t end = scan->stray_count ? frames_next_start(scan->table->module, address) : 0;

	for (size_t i = 0; i < scan->stray_count; i++)
		if (scan->strays[i] == end)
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
	return room && (is_stray(scan, target) || is_slot(scan, arch_hook_jump_slot(target, room)));
}

/* A function ends where the next site or the next unwind information starts. */
static bool lends(const struct scan *scan, const struct site *site)
{
	const struct site_table *table = scan->table;
	size_t room = code_after(table->module, site->body), size = room;

	if (site + 1 < table->sites + table->count)
		size = min(size, site_address(site + 1) - site->body);
	size = min(size, frames_next_start(table->module, site->body) - site->body);
	for (size_t at = 0; at < size; at += ARCH_INSN_ALIGN)
		if (lends_at(scan, site->body + at, room - at))
			return true;
	return false;
}

void returns_examine(struct site_table *table)
{
	struct module_table untimed =
		module_table(table->module, LATENT_NOTE_UNTIMED, RETURN_MARKS_VERSION);
	struct scan scan = { .table = table };
	bool found;

	if (table->module->state[MODULE_HOOK])
		return;
	table->module->state[MODULE_HOOK] = table;

	/* `latent cc` leaves the whole answer. */
	if (untimed.version) {
		apply_marks(&scan, untimed);
		return;
	}
	find_slots(&scan);
	found = apply_marks(&scan, module_table(table->module, LATENT_NOTE_RETURN_MARKS,
	                                        RETURN_MARKS_VERSION)) ||
	        scan.slot_count;
	while (found) {
		found = false;
		for_each_site(site, table)
			if (!site->needs_return_address && lends(&scan, site))
				found = site->needs_return_address = true;
	}
}
