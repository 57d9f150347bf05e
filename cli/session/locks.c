#include "cli/session/locks.h"

#include <inttypes.h>
#include <string.h>

#include "cli/base/procfs.h"
#include "cli/symbols/inlining.h"

enum lock_operation lock_operation_of(const char *symbol)
{
	static const struct {
		const char *symbol;
		enum lock_operation operation;
	} functions[] = {
		{ "pthread_mutex_lock", LOCK_MUTEX },
		{ "pthread_mutex_timedlock", LOCK_MUTEX },
		{ "pthread_mutex_clocklock", LOCK_MUTEX },
		{ "pthread_mutex_trylock", LOCK_TRY },
		{ "pthread_mutex_unlock", LOCK_RELEASE_MUTEX },
		{ "pthread_rwlock_rdlock", LOCK_READER },
		{ "pthread_rwlock_timedrdlock", LOCK_READER },
		{ "pthread_rwlock_clockrdlock", LOCK_READER },
		{ "pthread_rwlock_tryrdlock", LOCK_TRY },
		{ "pthread_rwlock_wrlock", LOCK_WRITER },
		{ "pthread_rwlock_timedwrlock", LOCK_WRITER },
		{ "pthread_rwlock_clockwrlock", LOCK_WRITER },
		{ "pthread_rwlock_trywrlock", LOCK_TRY },
		{ "pthread_rwlock_unlock", LOCK_RELEASE_RWLOCK },
		{ "pthread_cond_wait", LOCK_CONDITION },
		{ "pthread_cond_timedwait", LOCK_CONDITION },
		{ "pthread_cond_clockwait", LOCK_CONDITION },
		/* glibc's mtx_t is a pthread mutex. */
		{ "mtx_lock", LOCK_MUTEX },
		{ "mtx_timedlock", LOCK_MUTEX },
		{ "mtx_trylock", LOCK_TRY },
		{ "mtx_unlock", LOCK_RELEASE_MUTEX },
		{ "cnd_wait", LOCK_CONDITION },
		{ "cnd_timedwait", LOCK_CONDITION },
		/* libc++ inlines none of these. They are diverted only to learn who calls them. */
		{ "_ZNSt3__15mutex4lockEv", LOCK_TRY },
		{ "_ZNSt3__15mutex8try_lockEv", LOCK_TRY },
		{ "_ZNSt3__115recursive_mutex4lockEv", LOCK_TRY },
		{ "_ZNSt3__115recursive_mutex8try_lockEv", LOCK_TRY },
	};

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (!strcmp(symbol, functions[i].symbol))
			return functions[i].operation;
	return LOCK_NONE;
}

static struct catalog_place name_place(const struct code_file *file, uint64_t position,
                                       bool is_code)
{
	uint64_t address = file->file_start + position - file->position;
	struct source_line source = { 0 };
	char *name = NULL;

	if (file->binary && is_code)
		binary_user_line(file->binary, address, &source, &name);
	else if (file->binary)
		name = binary_variable_name(file->binary, address);
	return (struct catalog_place){
		name ?: xasprintf("%s+0x%" PRIx64, basename(file->path), address),
		source.file ? xstrdup(source.file) : NULL,
		source.line,
		name && is_code && function_is_system(name, source.file ?: ""),
	};
}

struct catalog_place places_find(struct places *places, const struct catalog *catalog,
                                 uint64_t position, bool is_code)
{
	const struct code_file *file = catalog_by_position(catalog, position);
	uintptr_t number = file ? trace_map_get(&places->numbers, position) : 0;

	if (!file)
		return (struct catalog_place){ 0 };
	if (!number) {
		array_push(&places->named, name_place(file, position, is_code));
		number = places->named.count;
		trace_map_put(&places->numbers, position, number);
	}
	return places->named.items[number - 1];
}

uint32_t places_find_thread(struct places *places, uint32_t pid, uint32_t own_tid)
{
	uint64_t key = (uint64_t)pid << 32 | own_tid;

	if (!trace_map_get(&places->threads, key))
		trace_map_put(&places->threads, key,
		              1 + (uintptr_t)proc_find_thread((int)pid, (int)own_tid));
	return (uint32_t)trace_map_get(&places->threads, key) - 1;
}

void places_free(struct places *places)
{
	array_for_each(place, &places->named) {
		free(place->name);
		free(place->file);
	}
	array_free(&places->named);
	trace_map_free(&places->numbers);
	trace_map_free(&places->threads);
}
