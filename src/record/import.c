#include "record/import.h"

#include <errno.h>

#include "arch_import.h"
#include "base/string.h"
#include "record/position.h"
#include "record/recorder.h"

#define NO_MORE SIZE_MAX

/*
 * The module list lacks the libraries that a plugin has only just brought in, so this walks the
 * loader's. That is locked, but perhaps not so that dl_iterate_phdr() could lock it again.
 */
static uint32_t list_paths(char *paths, size_t room)
{
	size_t used = 0;

	for (const struct link_map *object = _r_debug.r_map; object && used < room;
	     object = object->l_next) {
		const struct module *known = module_at((uintptr_t)object->l_ld);
		const char *path = known ? known->path : object->l_name;

		if (string_copy(paths + used, room - used, path))
			used += string_length(path) + 1;
	}
	return (uint32_t)used;
}

bool ask_imports(struct questions *questions, struct module *module,
                 struct session_request *request)
{
	const struct site_table *table = site_table_get(module);

	if (!recorder.map.config.libcalls || !table || questions->first == NO_MORE ||
	    (module->foreign && !table->count))
		return false;
	request->total = (uint32_t)table->count;
	request->first = (uint32_t)questions->first;
	request->count = list_paths(request->paths, sizeof(request->paths));
	return true;
}

/* Until now, the site's body has been the branch's slot. */
static void write_stub(uint8_t *code, uintptr_t address, struct site *site)
{
	arch_import_stub(code, address, site, site->body, site->original);
	site_move_body(site, address + ARCH_IMPORT_BODY);
}

static bool divert(uint8_t *code, const struct site *site, const uint8_t *stub)
{
	bytes_copy(code, site->original, ARCH_IMPORT_BRANCH_SIZE);
	return arch_import_divert(code, (const uint8_t *)site_address(site), stub);
}

static const struct site_source branches = { .size = ARCH_IMPORT_BRANCH_SIZE,
	                                     .stub_size = ARCH_IMPORT_STUB_SIZE,
	                                     .write_stub = write_stub,
	                                     .divert = divert };

static bool is_code(const struct module *module, const uint8_t *at)
{
	const ElfW(Phdr) *segment = module_segment(module, (uintptr_t)at);

	return segment && (segment->p_flags & (PF_R | PF_X)) == (PF_R | PF_X) &&
	       segment == module_segment(module, (uintptr_t)at + ARCH_IMPORT_BRANCH_SIZE - 1);
}

static struct site_table *new_table(struct module *module, const struct session_import *answers,
                                    size_t count)
{
	struct site_table *table;

	for (size_t i = 0; i < count; i++)
		if (!is_code(module, (uint8_t *)module->start + answers[i].branch))
			return NULL;
	table = site_table_add(module, &branches, count);
	for (size_t i = 0; table && i < count; i++) {
		uintptr_t branch = module->start + answers[i].branch;
		struct site *site = site_add(table, branch, module->start + answers[i].slot);

		/* With bytes that are not there, it is passed over. */
		if (!arch_import_uses((const uint8_t *)branch, site->body))
			site->original[0] = (uint8_t)~site->original[0];
	}
	return table;
}

/* A table holds one answer. Every recording is told of the same branches, whichever it wants. */
static struct site_table *find_table(struct module *module, const struct session_import *answers,
                                     size_t count)
{
	for_each_table(table, module) {
		size_t same = 0;

		while (table->source == &branches && same < count && table->count == count &&
		       site_address(&table->sites[same]) == module->start + answers[same].branch)
			same++;
		if (same == count)
			return table;
	}
	return new_table(module, answers, count);
}

void apply_imports(struct questions *questions, struct module *module,
                   const struct session_request *request)
{
	size_t count = min((size_t)request->count, (size_t)REQUEST_IMPORT_COUNT);
	struct site_table *table = count ? find_table(module, request->imports, count) : NULL;
	int error = table ? site_table_prepare(table) : -ENOMEM;
	bool may_time = !error && !module->untimed && can_time_calls();

	if (count && error)
		recorder_status()->patch_error = error;
	if (!error && !questions->first && !site_table_get(module)->count)
		position_add(module->start, module->end, request->position);
	questions->first = count == REQUEST_IMPORT_COUNT ? questions->first + count : NO_MORE;
	for (size_t i = 0; !error && i < count; i++)
		questions->patches += site_take_answer(table, &table->sites[i],
		                                       request->imports[i].word, may_time);
}
