#include "edge/unwinder.h"

#include <stdbool.h>

#include "edge/edge.h"
#include "module/dynamic.h"

/*
 * liblatent.so has a private copy of libgcc's unwinder, for programs that have linked theirs in and
 * export nothing: all copies agree on the layout of a context. The archive takes the program's.
 */
#pragma weak _Unwind_Backtrace
#pragma weak _Unwind_GetCFA
#pragma weak _Unwind_GetIP
#pragma weak _Unwind_Resume
#pragma weak _Unwind_SetGR
#pragma weak _Unwind_SetIP

static _Atomic unsigned unloads;

static __thread struct found {
	uintptr_t start, size; /* of the code that it was found for */
	unsigned unloads;
	struct unwinder unwinder;
} found;

struct search {
	uintptr_t address;
	struct found found;
};

static int search_object(struct dl_phdr_info *object, size_t size, void *data)
{
	struct search *search = data;
	struct unwinder *unwinder = &search->found.unwinder;

	(void)size;
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t start = object->dlpi_addr + segment->p_vaddr;

		if (segment->p_type != PT_LOAD || search->address - start >= segment->p_memsz)
			continue;
		search->found.start = start;
		search->found.size = segment->p_memsz;
		unwinder->get_ip = dynamic_lookup(object, "_Unwind_GetIP");
		unwinder->get_cfa = dynamic_lookup(object, "_Unwind_GetCFA");
		unwinder->set_gr = dynamic_lookup(object, "_Unwind_SetGR");
		unwinder->set_ip = dynamic_lookup(object, "_Unwind_SetIP");
		unwinder->resume = dynamic_lookup(object, "_Unwind_Resume");
		return 1;
	}
	return 0;
}

static bool is_whole(const struct unwinder *unwinder)
{
	return unwinder->get_ip && unwinder->get_cfa && unwinder->set_gr && unwinder->set_ip &&
	       unwinder->resume;
}

static _Unwind_Reason_Code stop_at_once(struct _Unwind_Context *context, void *data)
{
	(void)context;
	(void)data;
	return _URC_END_OF_STACK;
}

static bool take_linked(struct unwinder *unwinder, struct _Unwind_Context *context)
{
	*unwinder = (struct unwinder){ _Unwind_GetIP, _Unwind_GetCFA, _Unwind_SetGR, _Unwind_SetIP,
		                       _Unwind_Resume };
	if (!is_whole(unwinder) || !edge_at(unwinder->get_ip(context)))
		return false;
	/* libgcc can set no register before it has started one walk of its own. */
	if (_Unwind_Backtrace)
		_Unwind_Backtrace(stop_at_once, NULL);
	return true;
}

const struct unwinder *unwinder_find(uintptr_t address, struct _Unwind_Context *context)
{
	struct search search = { .address = address, .found.unloads = unloads };

	if (address - found.start < found.size && found.unloads == search.found.unloads)
		return &found.unwinder;
	dl_iterate_phdr(search_object, &search);
	if (!is_whole(&search.found.unwinder) && !take_linked(&search.found.unwinder, context))
		return NULL;
	found = search.found;
	return &found.unwinder;
}

const struct unwinder *unwinder_last(void)
{
	return &found.unwinder;
}

void unwinder_forget(void)
{
	unloads++;
}
