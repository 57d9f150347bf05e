/*
 * A branch is diverted whatever its slot holds, so nothing here decides where a call goes. The
 * loader's search is imitated only to name the library, and to see whether the callee has a site.
 */
#include "cli/session/libcalls.h"

#include <latent/note.h>
#include <string.h>

#include "cli/base/procfs.h"
#include "cli/session/planner.h"
#include "cli/symbols/imports.h"
#include "common/caller.h"
#include "common/glob.h"
#include "trace/read/name.h"

/* How far into a function its site may lie. */
#define SITE_REACH 12
#define MAX_NAMED 8

struct object {
	char *path;
	struct file_stamp stamp;
	struct binary *binary;
	struct exports exports;
	const char *soname;
	bool is_runtime, holds_runtime;
	ARRAY(uint64_t) sites; /* sorted */
	bool scanned;
	import_array imports;
	string_array missed;    /* the chosen functions of which it makes calls that are missed */
	struct code_file *file; /* its exports, once one of them is called */
};

/* One process's objects, in the loader's order. */
typedef ARRAY(struct object *) scope;

/* The program did not write these calls. */
static const char *const left_alone[] = { "__libc_start_main", "__cxa_finalize", "__gmon_start__",
	                                  "__tls_get_addr", "latent_*" };

/* These are no plugins, even if nothing names them: the runtime needs them, or libc loads them. */
static const char *const system_parts[] = { "libc.so*", "libgcc_s.so*", "libunwind*", "libnss_*",
	                                    "lib*san.so*" };

static bool matches_any(const char *const *globs, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (glob_match(globs[i], name))
			return true;
	return false;
}

static bool can_be_wrapped(const char *symbol)
{
	return !uses_caller(symbol, CALLER_SEEN) &&
	       !matches_any(left_alone, ARRAY_SIZE(left_alone), symbol);
}

static struct object *new_object(struct binary *binary, const char *path, struct file_stamp stamp)
{
	const struct image *image = binary_image(binary);
	const struct site_section *table = binary_sites(binary);
	struct object *object = xcalloc(1, sizeof(*object));

	object->path = xstrdup(path);
	object->stamp = stamp;
	object->binary = binary;
	exports_open(&object->exports, image);
	object->soname = image_dynamic_string(image, image_dynamic_entry(image, DT_SONAME));
	object->is_runtime = object->soname && glob_match("liblatent.so*", object->soname);
	object->holds_runtime =
		image_noted_table(image, LATENT_NOTE_RUNTIME, &(struct noted_table){ 0 });
	for (size_t i = 0; i < table->count; i++)
		if (table->sites[i])
			array_push(&object->sites, table->sites[i]);
	array_sort(&object->sites, compare_addresses);
	return object;
}

static struct object *object_at(struct planner *planner, const char *place, const char *path)
{
	struct file_stamp stamp;
	struct object *object;
	struct binary *binary;
	struct stat status;

	if (stat(place, &status) || !S_ISREG(status.st_mode))
		return NULL;
	stamp = file_stamp(&status);
	array_for_each(known, &planner->libcalls.objects)
		if (!memcmp(&(*known)->stamp, &stamp, sizeof(stamp)))
			return *known;
	planner_unlock(planner);
	object = binary_open(place, &binary) ? NULL : new_object(binary, path, stamp);
	planner_lock(planner);
	return object ? *array_push(&planner->libcalls.objects, object) : NULL;
}

static struct object *find_object(struct planner *planner, const char *path, int pid)
{
	char *place = path_as_seen_by(path, pid);
	struct object *object = object_at(planner, place, path) ?: object_at(planner, path, path);

	free(place);
	return object;
}

/* Its branches are read from the file, so after an upgrade the new one will not do. */
static struct object *find_caller(struct planner *planner, const struct session_request *request,
                                  int pid)
{
	char *place = planner->attached ? proc_deleted_file(pid, request->start) : NULL;
	struct object *object = place ? object_at(planner, place, request->path) : NULL;

	free(place);
	return object ?: find_object(planner, request->path, pid);
}

static void read_scope(scope *scope, struct planner *planner, const struct session_request *request,
                       struct object *caller, int pid)
{
	size_t size = min((size_t)request->count, sizeof(request->paths));
	const char *paths = request->paths;

	for (const char *path = paths, *end; (end = memchr(path, 0, size - (size_t)(path - paths)));
	     path = end + 1) {
		struct object *object =
			strcmp(path, request->path) ? find_object(planner, path, pid) : caller;

		if (object && !object->is_runtime)
			array_push(scope, object);
	}
}

static bool needs(const struct object *user, const struct object *object)
{
	const struct image *image = binary_image(user->binary);
	size_t count;
	const Elf64_Dyn *entries = image_dynamic(image, &count);

	for (size_t i = 0; i < count; i++) {
		const char *name = entries[i].d_tag == DT_NEEDED
		                           ? image_dynamic_string(image, &entries[i])
		                           : NULL;

		if (name && !strcmp(basename(name), basename(object->soname ?: object->path)))
			return true;
	}
	return false;
}

/* The program, its plugins and whatever has sites: what other libraries do inside is theirs. */
static bool is_caller(const scope *scope, const struct object *object)
{
	if (object->sites.count)
		return true;
	array_for_each(other, scope)
		if (needs(*other, object))
			return false;
	return !object->is_runtime &&
	       !matches_any(system_parts, ARRAY_SIZE(system_parts), object->soname ?: "");
}

static bool takes_locks(const struct object *object)
{
	const struct exports *exports = &object->exports;

	for (size_t i = 0; !object->is_runtime && i < exports->count; i++) {
		const Elf64_Sym *symbol = &exports->symbols[i];
		const char *name = image_string(exports->image, exports->strings, symbol->st_name);

		if (symbol->st_shndx == SHN_UNDEF && name && lock_operation_of(name))
			return true;
	}
	return false;
}

static bool has_site(const struct object *object, const Elf64_Sym *symbol)
{
	uint64_t reach = min(max(symbol->st_size, UINT64_C(1)), (uint64_t)SITE_REACH);

	for (uint64_t at = symbol->st_value; object->sites.count && at < symbol->st_value + reach;
	     at++)
		if (bsearch(&at, object->sites.items, object->sites.count, sizeof(at),
		            compare_addresses))
			return true;
	return false;
}

static struct code_file *exports_file(struct planner *planner, struct object *object, int pid)
{
	struct code_file wanted = { .path = object->path,
		                    .count = (uint32_t)object->exports.count };
	const uint8_t *id = NULL;

	if (object->file)
		return object->file;
	wanted.build_id_size =
		(uint32_t)min(binary_build_id(object->binary, &id), sizeof(wanted.build_id));
	if (id)
		memcpy(wanted.build_id, id, wanted.build_id_size);
	wanted.planned = wanted.count;
	object->file = planner_add(planner, &wanted, pid);
	if (object->file)
		object->file->exports = xcalloc(wanted.count, sizeof(struct function));
	return object->file;
}

static uint32_t plan_export(struct planner *planner, struct object *object, const Elf64_Sym *symbol,
                            int pid)
{
	struct code_file *file = exports_file(planner, object, pid);
	uint32_t index = (uint32_t)(symbol - object->exports.symbols);

	if (!file)
		return 0;
	if (!file->exports[index].symbol) {
		/* An ifunc's address is that of its resolver. */
		file->offsets[index] = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC
		                               ? 0
		                               : (uint32_t)symbol->st_value;
		file->exports[index] = (struct function){
			.address = file->offsets[index],
			.symbol = xstrdup(image_string(object->exports.image,
			                               object->exports.strings, symbol->st_name)),
		};
		planner_plan(planner, file, index);
	}
	return planner_site_word(planner, file, index);
}

static uint32_t plan_import(struct planner *planner, const scope *scope,
                            const struct object *caller, const struct import *import, bool all,
                            int pid)
{
	enum lock_operation locking =
		planner->libcalls.locks ? lock_operation_of(import->symbol) : LOCK_NONE;
	/* An undefined symbol leads to the program's PLT. A CPU that diverts that sees it there. */
	bool is_seen_in_plt = import->is_address && binary_machine(caller->binary) == EM_X86_64;

	/* No function stands for it, so no filter and no budget can take it away. */
	if (locking)
		return (uint32_t)locking << PLAN_WATCH_SHIFT << EVENT_ID_BITS;
	if (!all)
		return 0;
	/* The runtime calls this in the midst of recording a call. */
	if (caller->holds_runtime && !strcmp(import->symbol, "pthread_setspecific"))
		return 0;
	array_for_each(item, scope) {
		struct object *object = *item;
		const Elf64_Sym *symbol = exports_find(&object->exports, import->symbol);

		if (!symbol || (symbol->st_shndx == SHN_UNDEF && !is_seen_in_plt))
			continue;
		if (symbol->st_shndx == SHN_UNDEF || object == caller || has_site(object, symbol) ||
		    (object->sites.count && ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC))
			return 0;
		return plan_export(planner, object, symbol, pid);
	}
	return 0;
}

static void note_missed(struct object *caller, const char *symbol)
{
	array_for_each(known, &caller->missed)
		if (*known == symbol)
			return;
	array_push(&caller->missed, symbol);
}

static uint32_t list_imports(struct planner *planner, const scope *scope, struct object *caller,
                             struct session_request *request, int pid)
{
	struct code_file *file = planner_find(planner, request, pid);
	bool all = planner->libcalls.all && is_caller(scope, caller);
	size_t first = request->first;
	uint32_t count = 0;

	/* Without its binary, the file on disk is not the one that was loaded. */
	if (!file || !file->binary)
		return 0;
	planner_unlock(planner);
	if (!caller->scanned)
		image_imports(binary_image(caller->binary), can_be_wrapped, &caller->imports);
	planner_lock(planner);
	caller->scanned = true;
	for (; count < REQUEST_IMPORT_COUNT && first + count < caller->imports.count; count++) {
		const struct import *import = &caller->imports.items[first + count];
		uint32_t word = plan_import(planner, scope, caller, import, all, pid);

		if (import->kind == IMPORT_MISSED ||
		    (import->kind == IMPORT_BY_REGISTER && planner->attached)) {
			uint32_t plan = word >> EVENT_ID_BITS;

			if (plan != PLAN_SKIP && plan != PLAN_UNSEEN)
				note_missed(caller, import->symbol);
			word = 0;
		}
		request->imports[count] = (struct session_import){
			.branch = (uint32_t)(import->branch - file->file_start),
			.slot = (uint32_t)(import->slot - file->file_start),
			.word = word,
		};
	}
	request->position = file->position;
	file->loaded_at = request->start;
	return count;
}

static bool is_wanted(const struct libcalls *libcalls, const scope *scope,
                      const struct object *object)
{
	return (libcalls->all && is_caller(scope, object)) ||
	       (libcalls->locks && takes_locks(object));
}

void libcalls_answer(struct planner *planner, struct session_request *request, int pid)
{
	struct object *caller = find_caller(planner, request, pid);
	scope scope = { 0 };

	read_scope(&scope, planner, request, caller, pid);
	request->count = caller && is_wanted(&planner->libcalls, &scope, caller)
	                         ? list_imports(planner, &scope, caller, request, pid)
	                         : 0;
	array_free(&scope);
}

static void summarise_missed(struct pipeline *pipeline, const struct object *caller)
{
	size_t count = caller->missed.count;
	char *names = xstrdup("");

	for (size_t i = 0; i < min(count, (size_t)MAX_NAMED); i++) {
		char *name = symbol_display_name(caller->missed.items[i]), *before = names;

		names = xasprintf("%s%s%s", before, i ? ", " : "", name);
		free(before);
		free(name);
	}
	pipeline_missing(
		pipeline,
		"the calls that %s makes through a register are missing, of %zu function%s: %s%s\n"
		"If it was built with -fno-plt, build it without.",
		basename(caller->path), count, count == 1 ? "" : "s", names,
		count > MAX_NAMED ? ", ..." : "");
	free(names);
}

void libcalls_summarise(const struct libcalls *libcalls, struct pipeline *pipeline)
{
	array_for_each(object, &libcalls->objects)
		if ((*object)->missed.count)
			summarise_missed(pipeline, *object);
}

void libcalls_free(struct libcalls *libcalls)
{
	array_for_each(item, &libcalls->objects) {
		struct object *object = *item;

		binary_close(object->binary);
		array_free(&object->sites);
		array_free(&object->imports);
		array_free(&object->missed);
		free(object->path);
		free(object);
	}
	array_free(&libcalls->objects);
}
