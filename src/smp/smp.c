/*
 * Switching recorded lock prefixes off while the process has one thread.
 *
 * The safety net is part of the same batch: while the locks are off, libc's pthread_create() starts
 * with a jump to create_thread(). Unlike a wrapper this costs other programs nothing, works in
 * static executables and plugins, and sees thrd_create(), which libc builds on it. It is taken away
 * before the real function runs, so no instruction has to be moved.
 */
#include <dlfcn.h>
#include <errno.h>
#include <latent/smp.h>
#include <pthread.h>
#include <stdatomic.h>

#include "arch_insn.h"
#include "arch_smp.h"
#include "base/forward.h"
#include "base/string.h"
#include "base/sys.h"
#include "common/macros.h"
#include "module/item.h"
#include "text/text.h"

/* Weak, so that a static executable does not take in the loader. */
#pragma weak dlsym
#pragma weak dlclose

#define TABLE_VERSION 1
/* The kernel counts a thread for a moment after pthread_join() has returned. */
#define EXIT_WAIT_MS 50

typedef int create_fn(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

/* All written under the patching lock. */
static atomic_bool single;
static create_fn *libc_create;
static uint8_t libc_code[ARCH_FAR_JUMP_SIZE], net_code[ARCH_FAR_JUMP_SIZE];
/* While the locks are off it keeps room for every site, so putting them back needs no memory. */
static struct text_batch batch;

static struct module_table table_of(const struct module *module)
{
	return module_table(module, LATENT_NOTE_SMP_LOCKS, TABLE_VERSION);
}

static int reserve_all(void)
{
	size_t count = ARCH_FAR_JUMP_SIZE;

	for_each_module(module) {
		struct module_table table = table_of(module);

		count += ((uintptr_t)table.stop - (uintptr_t)table.start) / sizeof(int32_t);
	}
	text_batch_clear(&batch);
	return text_batch_reserve(&batch, count);
}

static void queue_prefixes(const struct module *module, uint8_t old, uint8_t new)
{
	struct module_table table = table_of(module);

	for (int32_t *entry = table.start; entry != table.stop; entry++) {
		uint8_t *prefix = offset_target(entry);

		if (*entry && *prefix != new)
			text_batch_queue(&batch, prefix, &old, &new, 1);
	}
}

static int leave(void *unused)
{
	(void)unused;
	if (!single)
		return 0;
	text_batch_clear(&batch);
	for_each_module(module)
		queue_prefixes(module, ARCH_SMP_UNLOCKED, ARCH_SMP_LOCKED);
	text_batch_queue(&batch, (void *)libc_create, net_code, libc_code, sizeof(net_code));

	int error = text_batch_commit(&batch);

	if (error)
		return error;
	single = false;
	text_batch_free(&batch);
	return 0;
}

static int create_thread(pthread_t *thread, const pthread_attr_t *attributes,
                         void *(*start)(void *), void *argument)
{
	if (module_run(leave, NULL))
		return EAGAIN;
	return libc_create(thread, attributes, start, argument);
}

/* Should this fail, the module keeps its locks, which is only slower. */
static void unlock_module(struct module *module)
{
	if (!single || !table_of(module).start || reserve_all())
		return;
	queue_prefixes(module, ARCH_SMP_LOCKED, ARCH_SMP_UNLOCKED);
	text_batch_commit(&batch);
}

static int enter(void *create)
{
	static struct module_watcher watcher = { .added = unlock_module };

	if (single)
		return 0;
	if (!libc_create) {
		libc_create = (create_fn *)create;
		arch_make_far_jump(net_code, (uintptr_t)create_thread);
		text_batch_init(&batch, TEXT_QUIESCENT);
		module_watch(&watcher);
	}
	if (arch_has_breakpoint((const void *)libc_create, sizeof(libc_code)))
		return -ESTALE;
	if (reserve_all())
		return -ENOMEM;
	for_each_module(module)
		queue_prefixes(module, ARCH_SMP_LOCKED, ARCH_SMP_UNLOCKED);
	bytes_copy(libc_code, (const void *)libc_create, sizeof(libc_code));
	text_batch_queue(&batch, (void *)libc_create, libc_code, net_code, sizeof(net_code));

	int error = text_batch_commit(&batch);

	single = !error;
	return error;
}

/* The address that we are linked to may be a wrapper's or a PLT entry's, which others go around. */
static void *find_libc_create(void)
{
	static const char *const homes[] = { "libc.so.6", "libpthread.so.0" };
	void *create = (void *)libc_create;

	for (size_t i = 0; i < ARRAY_SIZE(homes) && !create && dlsym && dlclose; i++) {
		void *library = module_open_loaded(homes[i], 0);

		if (library) {
			create = dlsym(library, "pthread_create");
			dlclose(library);
		}
	}
	return create ? create : (void *)pthread_create;
}

static bool wait_until_alone(void)
{
	const uint32_t never = 0;

	for (int waited = 0; !text_only_thread(); waited++) {
		if (waited == EXIT_WAIT_MS)
			return false;
		futex_wait(&never, never, NSEC_PER_MSEC);
	}
	return true;
}

int latent_smp_enter_single(void)
{
	FORWARD(latent_smp_enter_single);
	if (!ARCH_SMP_SWITCHES)
		return -ENOTSUP;
	return wait_until_alone() ? module_run(enter, find_libc_create()) : -EBUSY;
}

int latent_smp_leave_single(void)
{
	FORWARD(latent_smp_leave_single);
	return single ? module_run(leave, NULL) : 0;
}

bool latent_smp_is_single(void)
{
	FORWARD(latent_smp_is_single);
	return single;
}
