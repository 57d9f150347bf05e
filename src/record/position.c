#include "record/position.h"

#include <stdatomic.h>
#include <stddef.h>
#include <ucontext.h>

#include "abi/session.h"
#include "arch_record.h"
#include "base/memory.h"
#include "common/glibc.h"
#include "module/module.h"

/* Calls from modules beyond this many are recorded without their call site. */
#define MAX_RANGES 4096
#define GROUP_RANGES 64

/* A reader only asks about code that it is running, so the range it needs is not changing. */
static struct code_range {
	_Atomic uintptr_t start; /* 0 if the entry is free */
	_Atomic uintptr_t size;
	uint64_t position;
} * ranges;
static _Atomic size_t range_count;
static size_t first_free; /* no entry before it is free */

/* Modules that are loaded in turn lie together, so a search can pass over most groups of ranges. */
static struct range_group {
	_Atomic uintptr_t low, high; /* around all that it has ever held */
} groups[MAX_RANGES / GROUP_RANGES];

/* libc has the code that signal handlers return to. */
static uintptr_t libc_start, libc_size;
static uintptr_t context_end; /* what makecontext's functions return to */

/* A static program that does not call it need not have it. */
#pragma weak makecontext

/* The context is never run. Under a shadow stack it would be given one, and no call is timed. */
static void learn_context_end(void)
{
	static _Alignas(16) uintptr_t stack[32];
	static ucontext_t context;

	if (context_end || !makecontext || arch_has_shadow_stack())
		return;
	context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&context, learn_context_end, 0);
	context_end = arch_context_return_address(&context);
}

void position_learn(const struct module *module)
{
	learn_context_end();
	if (!is_glibc_part(module_name(module), "libc"))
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

static struct code_range *find_range(uintptr_t address)
{
	for (size_t first = 0; first < range_count; first += GROUP_RANGES) {
		const struct range_group *group = &groups[first / GROUP_RANGES];

		if (address < group->low || address >= group->high)
			continue;
		for (size_t i = first; i < first + GROUP_RANGES; i++) {
			uintptr_t start = ranges[i].start;

			if (start && address - start < ranges[i].size && ranges[i].start == start)
				return &ranges[i];
		}
	}
	return NULL;
}

uint64_t position_in_module(uintptr_t address)
{
	const struct code_range *range = find_range(address);

	return range ? range->position + (address - range->start) : POSITION_UNKNOWN;
}

uint64_t position_of(uintptr_t address)
{
	const struct code_range *range;

	if (!address || address == context_end)
		return POSITION_STACK_END;
	range = find_range(address);
	if (range)
		return range->position + (address - range->start);
	if (arch_is_signal_return((const void *)address, position_is_in_libc(address)))
		return POSITION_SIGNAL_RETURN;
	return POSITION_UNKNOWN;
}

void position_add(uintptr_t start, uintptr_t end, uint64_t position)
{
	struct range_group *group;
	struct code_range *range;

	if (find_range(start))
		return;
	ranges = ranges ?: memory_alloc(MAX_RANGES * sizeof(*ranges));
	while (first_free < range_count && ranges[first_free].start)
		first_free++;
	if (!ranges || first_free == MAX_RANGES)
		return;
	range = &ranges[first_free];
	group = &groups[first_free / GROUP_RANGES];
	group->low = group->high ? min((uintptr_t)group->low, start) : start;
	group->high = max((uintptr_t)group->high, end);
	range->size = end - start;
	range->position = position;
	range->start = start;
	range_count += first_free == range_count;
}

void position_remove(uintptr_t start)
{
	struct code_range *range = find_range(start);

	if (!range)
		return;
	range->start = 0;
	first_free = min(first_free, (size_t)(range - ranges));
}
