/* No offset into glibc's private structures is assumed: each part is exported, or recognised. */
#include "cli/attach/glibc.h"

#include <string.h>
#include <unistd.h>

#include "cli/symbols/image.h"

#define MAX_DATA (1 << 20)

static const struct remote_module *find_libc(const struct remote *remote)
{
	return dynamic_lookup(remote, "gnu_get_libc_version").module;
}

struct remote_symbol glibc_function(const struct remote *remote, const char *name)
{
	const struct remote_module *libc = find_libc(remote);

	return libc ? dynamic_symbol(remote, libc, name) : (struct remote_symbol){ 0 };
}

static void *address_in(const struct remote *remote, const struct remote_module *module,
                        const char *name)
{
	return module ? (void *)dynamic_symbol(remote, module, name).address : NULL;
}

/* libc's constructor points this at the program's first argument. */
bool glibc_is_starting(const struct remote *remote)
{
	const struct remote_module *libc = find_libc(remote);
	uint64_t name = 0;

	remote_read(remote, dynamic_lookup(remote, "program_invocation_name").address, &name,
	            sizeof(name));
	return dynamic_linker(remote) && (!libc || !remote_read(remote, name, &(char){ 0 }, 1) ||
	                                  remote_module_at(remote, name) == libc);
}

/* They are the first recursive mutexes that lie side by side in _rtld_global. */
static void find_locks(const struct remote *remote, struct remote_symbol global,
                       struct loader_glibc *glibc)
{
	pthread_mutex_t locks[LOADER_LOCKS];

	for (uint64_t at = 0; at + sizeof(locks) <= global.size; at += sizeof(long)) {
		size_t count = 0;

		if (!remote_read(remote, global.address + at, locks, sizeof(locks)))
			return;
		while (count < LOADER_LOCKS &&
		       locks[count].__data.__kind == PTHREAD_MUTEX_RECURSIVE &&
		       !locks[count].__data.__list.__prev && !locks[count].__data.__list.__next)
			count++;
		if (count <= LOCK_LIST)
			continue;
		while (count--)
			glibc->locks[count] = (pthread_mutex_t *)(global.address + at) + count;
		return;
	}
}

/* Before 2.34 it is a variable of libpthread's, whose symbol table is kept for debuggers. */
static uint64_t find_old_stack_lock(const struct remote *remote, const struct remote_module *module)
{
	int fd = remote_module_open(remote, module);
	const Elf64_Sym *symbol = NULL;
	uint64_t address = 0;
	struct image image;

	if (fd >= 0 && !image_map(&image, fd, false)) {
		symbol = image_symbol(&image, SHT_SYMTAB, "stack_cache_lock");
		address = symbol ? module->bias + symbol->st_value : 0;
		image_close(&image);
	}
	close(fd);
	return address;
}

/* Since then it follows two lists and two words. libc tells debuggers where the first list is. */
static uint64_t find_stack_lock(const struct remote *remote, struct remote_symbol global,
                                const struct remote_module *threads)
{
	uint64_t described =
		(uintptr_t)address_in(remote, threads, "_thread_db_rtld_global__dl_stack_user");
	struct {
		uint32_t bits, count, offset;
	} list;
	uint64_t offset;

	if (!remote_read(remote, described, &list, sizeof(list)))
		return find_old_stack_lock(remote, threads);
	offset = list.offset + 2 * list.bits / 8 + 2 * sizeof(long);
	return offset < global.size ? global.address + offset : 0;
}

static void find_dlopen(const struct remote *remote, const struct remote_module *libc,
                        struct loader_glibc *glibc)
{
	char *message = address_in(remote, libc, "__libc_dlerror_result");

	/* Before 2.34, dlopen() is libdl's, and libc has one of its own that leaves dlerror()
	 * alone. */
	glibc->open = address_in(remote, libc, "__libc_dlopen_mode")
	                      ?: address_in(remote, libc, "dlopen");
	glibc->dlerror_offset = message ? message - (char *)address_in(remote, libc, "errno") : 0;
}

bool glibc_find(const struct remote *remote, struct loader_glibc *glibc)
{
	const struct remote_module *libc = find_libc(remote);
	const struct remote_module *threads =
		dynamic_lookup(remote, "__pthread_unwind_next").module;
	struct remote_symbol global = dynamic_lookup(remote, "_rtld_global");

	*glibc = (struct loader_glibc){
		.add_fork_handlers = address_in(remote, libc, "__register_atfork"),
		.errno_location = address_in(remote, libc, "__errno_location"),
		.lock = address_in(remote, threads, "pthread_mutex_timedlock"),
		.unlock = address_in(remote, threads, "pthread_mutex_unlock"),
		.stack_lock = threads ? (void *)find_stack_lock(remote, global, threads) : NULL,
	};
	find_dlopen(remote, libc, glibc);
	find_locks(remote, global, glibc);
	/* Only before 2.34 can a process be without the code for threads. */
	if (!(glibc->lock && glibc->unlock) && address_in(remote, libc, "pthread_create"))
		return false;
	return glibc->open && glibc->add_fork_handlers && glibc->errno_location &&
	       glibc->locks[LOCK_LOAD];
}

static struct heap_slot slot_at(const struct remote *remote, uint64_t address, uint64_t target)
{
	const struct remote_mapping *mapping = remote_mapping_at(remote, address);

	if (!mapping)
		return (struct heap_slot){ 0 };
	return (struct heap_slot){ (void *)address, (void *)target, !mapping->writable };
}

/*
 * The last word of ld.so's data that holds @target, outside _rtld_global. That gets a copy of the
 * pointer to free() when dlopen() makes or grows the table of C++'s unique symbols.
 */
static struct heap_slot find_linker_slot(const struct remote *remote, uint64_t target)
{
	const struct remote_module *module = dynamic_linker(remote);
	struct remote_symbol global = dynamic_symbol(remote, module, "_rtld_global");
	size_t size = min(module->end - module->data, (uint64_t)MAX_DATA);
	uint64_t *words = xcalloc(1, size), address = 0;

	remote_read(remote, module->data, words, size);
	for (size_t i = 0; target && i < size / sizeof(*words); i++) {
		uint64_t place = module->data + i * sizeof(*words);

		if (words[i] == target && place - global.address >= global.size)
			address = place;
	}
	free(words);
	return slot_at(remote, address, target);
}

/* One that has yet to be bound leads back into libc. */
static struct heap_slot find_libc_slot(const struct remote *remote, const char *name,
                                       uint64_t function)
{
	const struct remote_module *libc = find_libc(remote);
	uint64_t address = dynamic_slot(remote, libc, name), target = 0;

	remote_read(remote, address, &target, sizeof(target));
	return slot_at(remote, address,
	               remote_module_at(remote, target) == libc ? function : target);
}

bool glibc_find_slots(const struct remote *remote, struct loader_slots *slots)
{
	static const char *const names[] = { "malloc", "calloc", "realloc", "free" };
	const struct remote_module *libc = find_libc(remote);

	*slots = (struct loader_slots){ .page_size = (size_t)getpagesize() };
	for (size_t i = 0; libc && i < HEAP_FUNCTIONS; i++) {
		uint64_t function = dynamic_lookup(remote, names[i]).address;
		/* A fixed executable that takes a function's address gives it one of its own. */
		uint64_t alias = dynamic_symbol(remote, remote->modules.items, names[i]).address;

		slots->ld_so[i] = find_linker_slot(remote, function);
		if (!slots->ld_so[i].address)
			slots->ld_so[i] = find_linker_slot(remote, alias);
		slots->libc[i] = find_libc_slot(remote, names[i], function);
	}
	for (size_t i = 0; i < HEAP_FUNCTIONS; i++)
		if (!slots->ld_so[i].address)
			return false;
	return true;
}
