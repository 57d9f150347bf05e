/* One loaded object: its range, notes, path and identity. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/string.h"
#include "base/sys.h"
#include "common/macros.h"
#include "module/internal.h"
#include "module/item.h"

#define NOTE_ALIGN 4

const ElfW(Phdr) * module_segment(const struct module *module, uintptr_t address)
{
	for (size_t i = 0; i < module->phdr_count; i++) {
		const ElfW(Phdr) *phdr = &module->phdrs[i];

		if (phdr->p_type == PT_LOAD &&
		    address - module->bias - phdr->p_vaddr < phdr->p_memsz)
			return phdr;
	}
	return NULL;
}

const char *module_name(const struct module *module)
{
	return path_last_part(module->path);
}

struct module_table module_table(const struct module *module, unsigned type, uint32_t version)
{
	if (module->tables[type].version != version)
		return (struct module_table){ 0 };
	return module->tables[type];
}

static const ElfW(Phdr) * find_phdr(const struct module *module, uint32_t type)
{
	for (size_t i = 0; i < module->phdr_count; i++)
		if (module->phdrs[i].p_type == type)
			return &module->phdrs[i];
	return NULL;
}

ElfW(Dyn) * object_dynamic(const struct module *module, long tag)
{
	const ElfW(Phdr) *phdr = find_phdr(module, PT_DYNAMIC);

	if (!phdr)
		return NULL;
	for (ElfW(Dyn) *entry = (void *)(module->bias + phdr->p_vaddr);; entry++) {
		if (entry->d_tag == tag)
			return entry;
		if (entry->d_tag == DT_NULL)
			return NULL;
	}
}

/* The loader has added the bias, unless the section is read-only. */
static const void *dynamic_address(const struct module *module, long tag)
{
	const ElfW(Dyn) *entry = object_dynamic(module, tag);
	uintptr_t address = entry ? entry->d_un.d_ptr : 0;

	return (const void *)(address + (entry && address < module->bias ? module->bias : 0));
}

static size_t dynamic_number(const struct module *module, long tag)
{
	const ElfW(Dyn) *entry = object_dynamic(module, tag);

	return entry ? entry->d_un.d_val : 0;
}

static bool table_imports(const struct module *module, long table_tag, size_t first, size_t size,
                          const char *name, bool with_address)
{
	const ElfW(Rela) *relocations = dynamic_address(module, table_tag);
	const ElfW(Sym) *symbols = dynamic_address(module, DT_SYMTAB);
	const char *names = dynamic_address(module, DT_STRTAB);

	for (size_t i = first; relocations && symbols && names && i < size / sizeof(*relocations);
	     i++) {
		const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];

		if (symbol->st_shndx == SHN_UNDEF && (symbol->st_value || !with_address) &&
		    string_equal(names + symbol->st_name, name))
			return true;
	}
	return false;
}

/* A fixed executable that takes a function's address gives the symbol that of its own PLT entry. */
static bool imports(const struct module *module, const char *symbol, bool with_address)
{
	return table_imports(module, DT_JMPREL, 0, dynamic_number(module, DT_PLTRELSZ), symbol,
	                     with_address) ||
	       table_imports(module, DT_RELA, dynamic_number(module, DT_RELACOUNT),
	                     dynamic_number(module, DT_RELASZ), symbol, false);
}

bool module_imports(const struct module *module, const char *symbol)
{
	return imports(module, symbol, false);
}

bool module_points_to(const struct module *module, const char *symbol)
{
	return imports(module, symbol, true);
}

/* Relative relocations come first, in order. */
static uintptr_t addend_for(const struct module *module, uintptr_t offset)
{
	const ElfW(Rela) *relocations = dynamic_address(module, DT_RELA);
	size_t low = 0, high = relocations ? dynamic_number(module, DT_RELACOUNT) : 0;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (relocations[middle].r_offset == offset)
			return (uintptr_t)relocations[middle].r_addend;
		if (relocations[middle].r_offset < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}

uintptr_t module_pointer_at(const struct module *module, const void *place)
{
	uintptr_t pointer;

	bytes_copy(&pointer, place, sizeof(pointer));
	if (!module->foreign || pointer >= module->bias)
		return pointer;
	/* Some linkers put the addend in its place too. */
	pointer = pointer ?: addend_for(module, (uintptr_t)place - module->bias);
	return pointer ? module->bias + pointer : 0;
}

bool module_unloadable(const struct module *module)
{
	return !module->executable && !(dynamic_number(module, DT_FLAGS_1) & DF_1_NODELETE);
}

static void read_table(struct module *module, uint32_t type, const struct latent_note *note)
{
	uintptr_t start = (uintptr_t)offset_target(&note->start);
	uintptr_t stop = (uintptr_t)offset_target(&note->stop);

	if (type < LATENT_NOTE_TYPES && !module->tables[type].version && module->start <= start &&
	    start <= stop && stop <= module->end)
		module->tables[type] =
			(struct module_table){ note->version, (void *)start, (void *)stop };
}

static bool owned_by(const ElfW(Nhdr) * note, const char *owner)
{
	return note->n_namesz == string_length(owner) + 1 &&
	       bytes_equal(note + 1, owner, note->n_namesz);
}

/* The segment's alignment is no guide: mold puts notes of four and of eight bytes in one. */
static void read_notes(struct module *module, const ElfW(Phdr) * phdr)
{
	uintptr_t at = module->bias + phdr->p_vaddr, end = at + phdr->p_filesz;

	if (!module_segment(module, at) || !module_segment(module, end - 1))
		return;
	while (at + sizeof(ElfW(Nhdr)) <= end) {
		const ElfW(Nhdr) *note = (const void *)at;
		uintptr_t contents = align_up(at + sizeof(*note) + note->n_namesz, NOTE_ALIGN);

		if (!note->n_namesz) { /* padding */
			at += NOTE_ALIGN;
			continue;
		}
		if (contents + note->n_descsz > end)
			return;
		if (owned_by(note, LATENT_NOTE_OWNER) &&
		    note->n_descsz >= sizeof(struct latent_note))
			read_table(module, note->n_type, (const void *)contents);
		if (owned_by(note, "GNU") && note->n_type == NT_GNU_BUILD_ID) {
			module->build_id_size =
				(uint8_t)min(note->n_descsz, sizeof(module->build_id));
			bytes_copy(module->build_id, (const void *)contents, module->build_id_size);
		}
		at = align_up(contents + note->n_descsz, NOTE_ALIGN);
	}
}

void object_describe(struct module *module, const struct dl_phdr_info *info)
{
	bytes_fill(module, 0, sizeof(*module));
	module->bias = info->dlpi_addr;
	module->phdrs = info->dlpi_phdr;
	module->phdr_count = info->dlpi_phnum;
	module->start = UINTPTR_MAX;
	for (size_t i = 0; i < module->phdr_count; i++) {
		const ElfW(Phdr) *phdr = &module->phdrs[i];

		if (phdr->p_type != PT_LOAD)
			continue;
		module->start = min(module->start, module->bias + phdr->p_vaddr);
		module->end = max(module->end, module->bias + phdr->p_vaddr + phdr->p_memsz);
		if (phdr->p_filesz)
			module->file_end = max(module->file_end,
			                       module->bias + phdr->p_vaddr + phdr->p_filesz);
	}
	for (size_t i = 0; i < module->phdr_count; i++)
		if (module->phdrs[i].p_type == PT_NOTE)
			read_notes(module, &module->phdrs[i]);
}

/*
 * A file that is closed and opened again usually comes back at the same address, and nothing that
 * the loader shows tells the two loads apart. So each load is marked in its own memory, in a word
 * that every object has and nobody reads: the value of the entry that ends the dynamic section.
 */
static uint32_t *find_mark(const struct module *module)
{
	ElfW(Dyn) *last = object_dynamic(module, DT_NULL);

	return last ? (uint32_t *)&last->d_un : NULL;
}

static uint32_t mark_value(const struct module *module)
{
	return module->id ^ 0xa7e27d5bU;
}

/* The kernel adds 0 to the word, and fails where a store would fault. */
static bool is_writable(uint32_t *word)
{
	return sys(futex, word, FUTEX_WAKE_OP_PRIVATE, 0, 0, word,
	           FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

static void set_mark(struct module *module)
{
	uint32_t *mark = find_mark(module);
	const ElfW(Phdr) *segment = module_segment(module, (uintptr_t)mark);

	if (!mark || !segment || segment->p_flags & PF_X)
		return;

	uintptr_t page = align_down((uintptr_t)mark, page_size());
	bool read_only = !is_writable(mark);

	if (read_only && sys(mprotect, page, page_size(), PROT_READ | PROT_WRITE))
		return;
	*mark = mark_value(module);
	module->mark = mark;
	if (read_only)
		sys(mprotect, page, page_size(), PROT_READ);
}

static bool is_in_dynamic(const struct dl_phdr_info *info, const void *address)
{
	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *phdr = &info->dlpi_phdr[i];

		if (phdr->p_type == PT_DYNAMIC)
			return (uintptr_t)address - info->dlpi_addr - phdr->p_vaddr < phdr->p_memsz;
	}
	return false;
}

bool object_same(const struct module *known, const struct dl_phdr_info *info)
{
	struct module loaded;

	if (known->mark)
		return is_in_dynamic(info, known->mark) && *known->mark == mark_value(known);
	object_describe(&loaded, info);
	return known->start == loaded.start && known->end == loaded.end &&
	       bytes_equal(known->build_id, loaded.build_id, sizeof(known->build_id));
}

bool object_present(const struct module *module)
{
	if (!module->mark)
		return true;

	long result = memory_compare((uintptr_t)module->mark, mark_value(module));

	return result != -EFAULT && result != -EAGAIN;
}

/* The loader keeps a name as it was given, and the program may change directory later. */
static void absolute_path(char path[PATH_MAX], const char *name)
{
	long size = name[0] == '/' ? 0 : sys(getcwd, path, PATH_MAX);

	if (size > 0 && path[0] == '/') {
		const char *rest = string_after(name, "./");

		path[size - 1] = '/';
		if (string_copy(path + size, (size_t)(PATH_MAX - size), rest ? rest : name))
			return;
	}
	string_copy(path, PATH_MAX, name);
}

/* The kernel adds this to the name of a file that has been removed or replaced. */
static void end_link(char *path, size_t size)
{
	static const char mark[] = " (deleted)";
	const size_t length = sizeof(mark) - 1;

	if (size > length && bytes_equal(path + size - length, mark, length))
		size -= length;
	path[size] = '\0';
}

static void executable_path(char path[PATH_MAX], const struct module *module)
{
	/* After `ld.so PROGRAM` the kernel's link names the loader. */
	bool through_loader = find_phdr(module, PT_INTERP) && !getauxval(AT_BASE);
	long size = sys(readlinkat, AT_FDCWD, "/proc/self/exe", path, PATH_MAX - 1);
	const char *name = (const char *)getauxval(AT_EXECFN);

	if (size > 0 && !through_loader)
		end_link(path, (size_t)size);
	else
		absolute_path(path, name ? name : "");
}

static size_t object_size(const char *path)
{
	return sizeof(struct module) + string_length(path) + 1;
}

struct module *object_create(const struct module *description, const char *name)
{
	/* Guarded by the patching lock. The thread that loads a module may have little stack. */
	static char path[PATH_MAX];
	static uint32_t last_id;

	if (description->executable)
		executable_path(path, description);
	else
		absolute_path(path, name);

	struct module *module = memory_alloc(object_size(path));

	if (!module)
		return NULL;
	bytes_copy(module, description, sizeof(*module));
	bytes_copy(module->path, path, string_length(path));
	module->id = ++last_id;
	if (module_unloadable(module))
		set_mark(module);
	return module;
}

void object_destroy(struct module *module)
{
	memory_free(module, object_size(module->path));
}
