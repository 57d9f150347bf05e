/*
 * Whether code is guarded by BTI. /proc/self/maps does not say, so this asks what the loader did:
 * it guards a module whose GNU property allows it, on a CPU that can.
 */
#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "arch_text.h"

#ifndef DLFO_STRUCT_HAS_EH_DBASE /* before glibc 2.35 */
struct dl_find_object {
	unsigned long long dlfo_flags;
	void *dlfo_map_start, *dlfo_map_end;
	struct link_map *dlfo_link_map;
	void *dlfo_rest[8];
};

int _dl_find_object(void *address, struct dl_find_object *result);
#endif

struct property {
	uint32_t type, size, value;
};

static bool allows_bti(uintptr_t note, size_t size)
{
	size_t at = sizeof(ElfW(Nhdr)) + sizeof("GNU");

	while (at + sizeof(struct property) <= size) {
		const struct property *property = (const void *)(note + at);

		if (property->type == GNU_PROPERTY_AARCH64_FEATURE_1_AND)
			return property->value & GNU_PROPERTY_AARCH64_FEATURE_1_BTI;
		at += 8 + ((property->size + 7UL) & ~7UL);
	}
	return false;
}

static bool is_guarded(uintptr_t bias, const ElfW(Phdr) * segments, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (segments[i].p_type == PT_GNU_PROPERTY)
			return allows_bti(bias + segments[i].p_vaddr, segments[i].p_memsz);
	return false;
}

/* glibc has it since 2.35. Unlike dl_iterate_phdr() it takes no lock. */
#pragma weak _dl_find_object

int arch_code_protection(const void *address)
{
	struct dl_find_object found;
	const ElfW(Ehdr) * header;
	uintptr_t bias;

	if (!(getauxval(AT_HWCAP2) & HWCAP2_BTI) || !_dl_find_object ||
	    _dl_find_object((void *)address, &found))
		return 0;
	bias = found.dlfo_link_map->l_addr;
	header = found.dlfo_map_start;
	/* The executable's range may be one segment alone. */
	if (!found.dlfo_link_map->l_name[0])
		return is_guarded(bias, (const void *)getauxval(AT_PHDR), getauxval(AT_PHNUM))
		               ? PROT_BTI
		               : 0;
	if (a64_read(header) != a64_read(ELFMAG))
		return 0;
	return is_guarded(bias, (const void *)((uintptr_t)header + header->e_phoff),
	                  header->e_phnum)
	               ? PROT_BTI
	               : 0;
}
