#include "record/import.h"

#include <errno.h>

#include "arch_import.h"
#include "base/string.h"
#include "edge/edge.h"
#include "record/drop.h"
#include "record/position.h"
#include "record/recorder.h"
#include "site/site.h"
#include "text/code.h"
#include "text/text.h"

#define NO_MORE SIZE_MAX

struct import {
	struct site site;
	uint8_t *branch;
	uintptr_t slot;
	uint8_t original[ARCH_IMPORT_BRANCH_SIZE];
};

/* One answer's worth. A thread may be in a stub at any time, so it lasts as long as its module. */
struct part {
	struct part *next;
	uint8_t *stubs;
	size_t count;
	bool on, dirty;
	struct import imports[];
};

#define for_each_part(part, module) \
	for (struct part *part = (module)->state[MODULE_IMPORTS]; part; part = part->next)
#define for_each_import(import, part)                                                           \
	for (struct import *import = (part)->imports; import < (part)->imports + (part)->count; \
	     import++)

static bool any_dirty;

static void set_dirty(struct part *part)
{
	part->dirty = any_dirty = true;
}

static size_t part_size(size_t count)
{
	return sizeof(struct part) + count * sizeof(struct import);
}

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

	if (!recorder.map.config.libcalls || !table || questions->first == NO_MORE)
		return false;
	request->total = (uint32_t)table->count;
	request->first = (uint32_t)questions->first;
	request->count = list_paths(request->paths, sizeof(request->paths));
	return true;
}

static uint8_t *stub_of(const struct part *part, const struct import *import)
{
	return part->stubs + (size_t)(import - part->imports) * ARCH_IMPORT_STUB_SIZE;
}

static void write_stubs(void *draft, size_t size, void *data)
{
	struct part *part = data;

	(void)size;
	for_each_import(import, part) {
		uint8_t *stub = stub_of(part, import);

		import->site.ops = import->site.next = site_resume;
		import->site.body = (uintptr_t)stub + ARCH_IMPORT_BODY;
		arch_import_stub((uint8_t *)draft + (stub - part->stubs), (uintptr_t)stub,
		                 &import->site, import->slot, import->branch);
	}
}

static void free_part(struct part *part)
{
	if (part->stubs)
		code_free(part->stubs, part->count * ARCH_IMPORT_STUB_SIZE);
	code_free(part, part_size(part->count));
}

static bool is_code(const struct module *module, const uint8_t *at)
{
	const ElfW(Phdr) *segment = module_segment(module, (uintptr_t)at);

	return segment && (segment->p_flags & (PF_R | PF_X)) == (PF_R | PF_X) &&
	       segment == module_segment(module, (uintptr_t)at + ARCH_IMPORT_BRANCH_SIZE - 1);
}

static struct part *new_part(struct module *module, const struct session_import *answers,
                             size_t count)
{
	struct part *part;

	for (size_t i = 0; i < count; i++)
		if (!is_code(module, (uint8_t *)module->start + answers[i].branch))
			return NULL;
	part = code_alloc((const void *)module->start, part_size(count));
	if (!part)
		return NULL;
	part->count = count;
	for (size_t i = 0; i < count; i++) {
		part->imports[i].branch = (uint8_t *)module->start + answers[i].branch;
		part->imports[i].slot = module->start + answers[i].slot;
	}
	part->stubs = code_alloc(part, count * ARCH_IMPORT_STUB_SIZE);
	if (!part->stubs || !arch_in_reach(part->stubs, (const void *)module->end) ||
	    code_map_fill(part->stubs, count * ARCH_IMPORT_STUB_SIZE, write_stubs, part)) {
		free_part(part);
		return NULL;
	}
	part->next = module->state[MODULE_IMPORTS];
	module->state[MODULE_IMPORTS] = part;
	return part;
}

/* Every recording is told of the same branches, whichever of them it wants. */
static struct part *find_part(struct module *module, const struct session_import *answers,
                              size_t count)
{
	for_each_part(part, module) {
		size_t same = 0;

		while (same < count && part->count == count &&
		       (uintptr_t)part->imports[same].branch ==
		               module->start + answers[same].branch)
			same++;
		if (same == count)
			return part;
	}
	return new_part(module, answers, count);
}

void apply_imports(struct questions *questions, struct module *module,
                   const struct session_request *request)
{
	size_t count = min((size_t)request->count, (size_t)REQUEST_IMPORT_COUNT);
	struct part *part = count ? find_part(module, request->imports, count) : NULL;
	bool may_time = part && !module->untimed && can_time_calls();

	if (count && !part)
		recorder_status()->patch_error = -ENOMEM;
	if (part && !questions->first && !site_table_get(module)->count)
		position_add(module->start, module->end, request->position);
	questions->first = count == REQUEST_IMPORT_COUNT ? questions->first + count : NO_MORE;
	if (!part)
		return;
	part->on = true;
	set_dirty(part);
	for (size_t i = 0; i < count; i++) {
		struct site *site = &part->imports[i].site;
		site_routine *routine = site_take_answer(site, request->imports[i].word, may_time);

		/* Release: whoever arrives in the routine finds the function. */
		atomic_store_explicit(&site->ops, routine ?: site_resume, memory_order_release);
		questions->patches += routine != NULL;
	}
}

bool imports_undo(struct module *module, size_t *budget)
{
	for_each_part(part, module) {
		if (!part->on)
			continue;
		if (!*budget)
			return false;
		*budget -= min(*budget, part->count);
		for_each_import(import, part) {
			import->site.ops = site_resume;
			site_forget_answer(&import->site);
		}
		part->on = false;
		set_dirty(part);
	}
	return true;
}

static void drop_from(struct part *part, uint32_t function)
{
	for_each_import(import, part) {
		if ((import->site.function & EVENT_MAX_ID) != function || !drop_site(&import->site))
			continue;
		import->site.ops = site_resume;
		set_dirty(part);
	}
}

void imports_drop(uint32_t function)
{
	for_each_module(module)
		for_each_part(part, module)
			drop_from(part, function);
}

static void queue_import(struct text_batch *batch, const struct part *part, struct import *import)
{
	uint8_t diverted[ARCH_IMPORT_BRANCH_SIZE];
	bool patched = import->site.patched;

	if (!patched) {
		if (!arch_import_uses(import->branch, import->slot))
			return;
		bytes_copy(import->original, import->branch, sizeof(diverted));
	}
	bytes_copy(diverted, import->original, sizeof(diverted));
	if (!arch_import_divert(diverted, import->branch, stub_of(part, import)))
		return;
	if (!(batch->flags & TEXT_QUIESCENT) && !arch_can_store(import->original, diverted))
		return;
	text_batch_queue(batch, import->branch, patched ? diverted : import->original,
	                 patched ? import->original : diverted, sizeof(diverted));
	import->site.dirty = true;
}

/* A branch that stays diverted for some reason just goes on through its slot. */
static long commit_part(struct part *part, unsigned flags)
{
	static struct text_change changes[REQUEST_IMPORT_COUNT];
	struct text_batch batch;
	long passed_over = 0;
	int error;

	text_batch_init_in(&batch, flags, changes, ARRAY_SIZE(changes));
	for_each_import(import, part)
		if ((import->site.ops != site_resume) != import->site.patched)
			queue_import(&batch, part, import);
	error = batch.count ? text_batch_commit(&batch) : 0;
	if (error == -EBUSY)
		return error;
	if (error && part->on)
		recorder_status()->patch_error = error;
	for_each_import(import, part) {
		if (import->site.dirty)
			import->site.patched = !bytes_equal(import->branch, import->original,
			                                    sizeof(import->original));
		import->site.dirty = false;
		passed_over += import->site.ops != site_resume && !import->site.patched;
	}
	part->dirty = false;
	return passed_over;
}

static unsigned text_flags(const struct module *module, unsigned flags)
{
	/* At the start, /proc may show an emulator's threads where libc knows of none. */
	bool quiescent = module->fresh || text_only_thread() ||
	                 (!(flags & SITE_NOWAIT) && text_never_threaded());

	return TEXT_PARTIAL | (flags & SITE_NOWAIT ? TEXT_NOWAIT : 0) |
	       (quiescent ? TEXT_QUIESCENT : 0);
}

long imports_commit(unsigned flags)
{
	long passed_over = 0;

	if (!any_dirty)
		return 0;
	for_each_module(module) {
		for_each_part(part, module) {
			long result =
				part->dirty ? commit_part(part, text_flags(module, flags)) : 0;

			if (result < 0)
				return result;
			passed_over += result;
		}
	}
	any_dirty = false;
	return passed_over;
}

void imports_forget(struct module *module)
{
	for (struct part *part = module->state[MODULE_IMPORTS], *next; part; part = next) {
		next = part->next;
		edge_forget((uintptr_t)part->stubs, part->count * ARCH_IMPORT_STUB_SIZE);
		free_part(part);
	}
}
