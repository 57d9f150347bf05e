/*
 * The namespaces that dlmopen() makes, of which dl_iterate_phdr() shows nothing.
 *
 * The loader describes each to debuggers in a struct r_debug. Only glibc 2.35 and later link these
 * together, but they all lie in the loader's data and hold the same two addresses.
 */
#include "base/memory.h"
#include "common/macros.h"
#include "module/internal.h"

#define ELF_MAGIC ((uint32_t)ELFMAG3 << 24 | ELFMAG2 << 16 | ELFMAG1 << 8 | ELFMAG0)

/* False unless the object's first page is at @bias, as it is unless it was prelinked. */
static bool read_headers(uintptr_t bias, const char *name, struct dl_phdr_info *info)
{
	const ElfW(Ehdr) *header = (const void *)bias;

	if (!bias || memory_compare(bias, ELF_MAGIC) ||
	    header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > page_size())
		return false;
	*info = (struct dl_phdr_info){ .dlpi_addr = bias,
		                       .dlpi_name = name,
		                       .dlpi_phdr = (const void *)(bias + header->e_phoff),
		                       .dlpi_phnum = header->e_phnum };
	return true;
}

static uintptr_t data_start, data_end;

void namespaces_find(void)
{
	struct dl_phdr_info loader;

	if (!read_headers(_r_debug.r_ldbase, "", &loader))
		return;
	for (size_t i = 0; i < loader.dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &loader.dlpi_phdr[i];

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;
		data_start = align_up(loader.dlpi_addr + segment->p_vaddr, sizeof(long));
		data_end = loader.dlpi_addr + segment->p_vaddr + segment->p_memsz;
	}
}

/* The first if @previous is NULL. The program's own is left out. */
static const struct r_debug *next_namespace(const struct r_debug *previous)
{
	for (uintptr_t at = previous ? (uintptr_t)(previous + 1) : data_start;
	     at + sizeof(struct r_debug) <= data_end; at += sizeof(long)) {
		const struct r_debug *space = (const void *)at;

		if (space->r_brk == _r_debug.r_brk && space->r_ldbase == _r_debug.r_ldbase &&
		    space->r_map != _r_debug.r_map)
			return space;
	}
	return NULL;
}

bool namespaces_are_changing(void)
{
	for (const struct r_debug *space = NULL; (space = next_namespace(space));)
		if (space->r_state != RT_CONSISTENT)
			return true;
	return false;
}

int namespaces_iterate(int (*visit)(struct dl_phdr_info *info, size_t size, void *data), void *data)
{
	struct namespace_object object;
	int result = 0;

	for (const struct r_debug *space = NULL; !result && (space = next_namespace(space));) {
		object.first = space->r_map;
		for (const struct link_map *map = object.first; map && !result; map = map->l_next)
			if (read_headers(map->l_addr, map->l_name, &object.info))
				result = visit(&object.info, sizeof(object.info), data);
	}
	return result;
}

struct namespace_survey namespace_survey(const struct link_map *map)
{
	struct namespace_survey survey = { 0 };
	struct dl_phdr_info info;
	struct module module;

	for (; map; map = map->l_next) {
		if (!read_headers(map->l_addr, map->l_name, &info))
			continue;
		object_describe(&module, &info);
		survey.has_runtime |= module.tables[LATENT_NOTE_RUNTIME].version != 0;
		survey.has_blind_unwinder |= module_imports(&module, "dl_iterate_phdr") &&
		                             !module_imports(&module, "_dl_find_object");
	}
	return survey;
}

struct namespace_visit {
	int (*visit)(struct dl_phdr_info *info, size_t size, void *data);
	void *data;
	int result;
};

/* Inside dl_iterate_phdr(), for the sake of its lock. */
static int visit_namespaces(struct dl_phdr_info *info, size_t size, void *data)
{
	struct namespace_visit *visit = data;

	(void)info, (void)size;
	visit->result = namespaces_iterate(visit->visit, visit->data);
	return 1;
}

int module_iterate_all(int (*visit)(struct dl_phdr_info *info, size_t size, void *data), void *data)
{
	struct namespace_visit rest = { visit, data, dl_iterate_phdr(visit, data) };

	if (!rest.result)
		dl_iterate_phdr(visit_namespaces, &rest);
	return rest.result;
}
