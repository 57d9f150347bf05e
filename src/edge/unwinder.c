#include "edge/unwinder.h"

#include <sys/auxv.h>

#include "base/string.h"
#include "edge/edge.h"
#include "module/dynamic.h"
#include "symbols/table.h"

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
	struct unwinder_functions unwinder;
} found;

struct unwinder_search {
	uintptr_t address;
	struct found found;
};

static int search_object(struct dl_phdr_info *object, size_t size, void *data)
{
	struct unwinder_search *search = data;
	struct unwinder_functions *unwinder = &search->found.unwinder;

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

static bool is_whole(const struct unwinder_functions *unwinder)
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

static bool take_linked(struct unwinder_functions *unwinder, struct _Unwind_Context *context)
{
	*unwinder = (struct unwinder_functions){ _Unwind_GetIP, _Unwind_GetCFA, _Unwind_SetGR,
		                                 _Unwind_SetIP, _Unwind_Resume };
	if (!is_whole(unwinder) || !edge_at(unwinder->get_ip(context)))
		return false;
	/* libgcc can set no register before it has started one walk of its own. */
	if (_Unwind_Backtrace)
		_Unwind_Backtrace(stop_at_once, NULL);
	return true;
}

static int read_symbols(void *data)
{
	struct unwinder_search *search = data;
	struct unwinder_functions *unwinder = &search->found.unwinder;
	const struct module *module = module_at(search->address);
	struct symbols symbols;
	struct symbol symbol;

	*unwinder = (struct unwinder_functions){ 0 };
	if (!module || symbols_open(module, &symbols))
		return 0;
	for (size_t cursor = 0; symbols_next(&symbols, &cursor, &symbol);) {
		const char *name = string_after(symbol.name, "_Unwind_") ?: "";
		void *function = (void *)symbol.address;

		if (string_equal(name, "GetIP"))
			unwinder->get_ip = function;
		else if (string_equal(name, "GetCFA"))
			unwinder->get_cfa = function;
		else if (string_equal(name, "SetGR"))
			unwinder->set_gr = function;
		else if (string_equal(name, "SetIP"))
			unwinder->set_ip = function;
		else if (string_equal(name, "Resume"))
			unwinder->resume = function;
	}
	symbols_close(&symbols);
	return 0;
}

/* Another make of unwinder, linked in and not exported, is named only in the file. */
static bool take_from_file(struct unwinder_search *search)
{
	if (module_locked() ? read_symbols(search) : module_run(read_symbols, search))
		return false;
	return is_whole(&search->found.unwinder);
}

const struct unwinder_functions *unwinder_find(uintptr_t address, struct _Unwind_Context *context)
{
	struct unwinder_search search = { .address = address, .found.unloads = unloads };

	if (address - found.start < found.size && found.unloads == search.found.unloads)
		return &found.unwinder;
	module_iterate_all(search_object, &search);
	if (!is_whole(&search.found.unwinder) && !take_linked(&search.found.unwinder, context) &&
	    !take_from_file(&search))
		return NULL;
	found = search.found;
	return &found.unwinder;
}

/* What it would say as it aborts. Our own copy starts otherwise, so that it is never a find. */
static const char complaint[] = "?uring phase1 personality function said it would stop here";

/* Horspool's search: the byte under the complaint's end says how far it can move on. */
static bool holds_complaint(const uint8_t *start, size_t size)
{
	const size_t last = sizeof(complaint) - 2;
	uint8_t steps[256];

	bytes_fill(steps, (uint8_t)last, sizeof(steps));
	for (size_t i = 1; i < last; i++)
		steps[(uint8_t)complaint[i]] = (uint8_t)(last - i);
	for (size_t at = 0; at + last < size; at += steps[start[at + last]])
		if (start[at] == 'd' && bytes_equal(start + at + 1, complaint + 1, last))
			return true;
	return false;
}

/* An unwinder must ask the loader for modules, unless the program is static. */
static bool may_hide_unwinder(const struct module *module)
{
	if (module->executable && !getauxval(AT_BASE))
		return true;
	return (module_imports(module, "dl_iterate_phdr") ||
	        module_imports(module, "_dl_find_object")) &&
	       !module_function(module, "_Unwind_Resume") &&
	       !module_imports(module, "_Unwind_Resume");
}

bool unwinder_is_hidden_in(const struct module *module)
{
	struct unwinder_search search;
	bool complains = false;

	if (!may_hide_unwinder(module))
		return false;
	for (size_t i = 0; i < module->phdr_count && !complains; i++) {
		const ElfW(Phdr) *segment = &module->phdrs[i];

		if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R)
			complains =
				holds_complaint((const uint8_t *)(module->bias + segment->p_vaddr),
			                        segment->p_filesz);
	}
	search.address = module->start;
	return complains && !take_from_file(&search);
}

const struct unwinder_functions *unwinder_last(void)
{
	return &found.unwinder;
}

void unwinder_forget(void)
{
	unloads++;
}
