/*
 * The lock that dl_iterate_phdr() takes, and that dlclose() holds while it unmaps. glibc offers no
 * way to try it, but it is an ordinary recursive mutex in the loader's data: the one whose count
 * rises when dl_iterate_phdr() is called from inside itself.
 */
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/sys.h"
#include "common/macros.h"
#include "module/internal.h"

#define MAX_HELD 8 /* of the loader's locks, by one thread */

static pthread_mutex_t *list_lock;

struct lock_search {
	pthread_mutex_t *held[MAX_HELD];
	unsigned counts[MAX_HELD];
	size_t count;
};

static int see_which_rose(struct dl_phdr_info *info, size_t size, void *data)
{
	const struct lock_search *search = data;

	(void)info;
	(void)size;
	for (size_t i = 0; i < search->count; i++)
		if (search->held[i]->__data.__count == search->counts[i] + 1)
			list_lock = search->held[i];
	return 1;
}

static void note_held(struct lock_search *search, uintptr_t start, size_t size)
{
	int self = (int)sys(gettid);

	for (uintptr_t at = align_up(start, sizeof(long));
	     at + sizeof(pthread_mutex_t) <= start + size; at += sizeof(long)) {
		pthread_mutex_t *mutex = (pthread_mutex_t *)at;

		if (mutex->__data.__owner == self &&
		    mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE && search->count < MAX_HELD) {
			search->held[search->count] = mutex;
			search->counts[search->count++] = mutex->__data.__count;
		}
	}
}

/* AT_BASE would not do: it is 0 after `ld.so PROGRAM`. */
static int search_loader(struct dl_phdr_info *info, size_t size, void *data)
{
	(void)size;
	if (!info->dlpi_addr || info->dlpi_addr != _r_debug.r_ldbase)
		return 0;
	for (size_t i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_LOAD && info->dlpi_phdr[i].p_flags & PF_W)
			note_held(data, info->dlpi_addr + info->dlpi_phdr[i].p_vaddr,
			          info->dlpi_phdr[i].p_memsz);
	return dl_iterate_phdr(see_which_rose, data);
}

void loader_lock_find(void)
{
	struct lock_search search;

	search.count = 0;
	dl_iterate_phdr(search_loader, &search);
}

/*
 * Its futex word is 0 if open, 1 if held and 2 if wanted. With no owner it is not recursive. If
 * this thread was interrupted while it held the lock, nothing is being unmapped either.
 */
bool loader_lock_try(void)
{
	int open = 0;

	return !list_lock ||
	       atomic_compare_exchange_strong((_Atomic int *)&list_lock->__data.__lock, &open, 1) ||
	       list_lock->__data.__owner == sys(gettid);
}

void loader_lock_release(void)
{
	if (list_lock && !list_lock->__data.__owner &&
	    atomic_exchange((_Atomic int *)&list_lock->__data.__lock, 0) > 1)
		sys(futex, &list_lock->__data.__lock, FUTEX_WAKE_PRIVATE, 1);
}

bool loader_lock_reopen(void)
{
	if (!list_lock || !list_lock->__data.__lock)
		return false;
	list_lock->__data.__owner = 0;
	list_lock->__data.__count = 0;
	list_lock->__data.__lock = 0;
	return true;
}
