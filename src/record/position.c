#include "record/position.h"

#include <stdatomic.h>
#include <stddef.h>

#include "arch_record.h"
#include "base/string.h"
#include "format/session.h"
#include "module/module.h"

/* Calls from modules beyond this many are recorded without their call site. */
#define MAX_RANGES 4096

/* A reader only asks about code that it is running, so the range it needs is not changing. */
static struct range {
	_Atomic uintptr_t start; /* 0 if the entry is free */
	_Atomic uintptr_t size;
	uint64_t position;
} ranges[MAX_RANGES];
static _Atomic size_t range_count;

/* libc has the code that signal handlers and makecontext's functions return to. */
static uintptr_t libc_start, libc_size;

void position_learn(const struct module *module)
{
	if (!string_after(module_name(module), "libc.so"))
		return;
	for (size_t i = 0; i < module->phdr_count; i++) {
		const ElfW(Phdr) *segment = &module->phdrs[i];

		if (!libc_size && segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_X)) {
			libc_start = module->bias + segment->p_vaddr;
			libc_size = segment->p_filesz - ARCH_RETURN_CODE_SIZE;
		}
	}
}

bool position_is_in_libc(uintptr_t address)
{
	return address - libc_start < libc_size;
}

uint64_t position_of(uintptr_t address)
{
	if (!address)
		return POSITION_STACK_END;
	for (size_t i = 0, count = range_count; i < count; i++) {
		uintptr_t start = ranges[i].start;

		if (start && address - start < ranges[i].size && ranges[i].start == start)
			return ranges[i].position + (address - start);
	}
	if (arch_is_signal_return((const void *)address, position_is_in_libc(address)))
		return POSITION_SIGNAL_RETURN;
	if (!position_is_in_libc(address))
		return POSITION_UNKNOWN;
	return arch_is_context_end((const void *)address) ? POSITION_STACK_END : POSITION_UNKNOWN;
}

static struct range *find_range(uintptr_t start)
{
	for (size_t i = 0; i < range_count; i++)
		if (ranges[i].start == start)
			return &ranges[i];
	return NULL;
}

void position_add(uintptr_t start, uintptr_t end, uint64_t position)
{
	struct range *range = find_range(0);

	if (!range && range_count < MAX_RANGES)
		range = &ranges[range_count++];
	if (!range)
		return;
	range->size = end - start;
	range->position = position;
	range->start = start;
}

void position_remove(uintptr_t start)
{
	struct range *range = find_range(start);

	if (range)
		range->start = 0;
}
