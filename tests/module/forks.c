/* The child of a fork can patch, whatever another thread was doing with the loader's list. */
#include <dlfcn.h>
#include <latent/key.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "check.h"

LATENT_DEFINE_KEY(in_child, false);

static sem_t holding, forked;
static atomic_bool stop;
static atomic_long loads;

static void patch_in_a_child(void)
{
	int status;
	pid_t child = fork();

	CHECK(child >= 0);
	if (!child) {
		alarm(60);
		CHECK_EQ(latent_key_enable(&in_child), 0);
		_exit(!latent_unlikely(in_child));
	}
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK_EQ(status, 0);
}

/* With @base, that object is as dlclose() leaves it for a moment: listed, but not there. */
static int hold_list(struct dl_phdr_info *info, size_t size, void *base)
{
	(void)info, (void)size;
	CHECK(!base || !madvise(base, 1, MADV_DONTFORK));
	sem_post(&holding);
	sem_wait(&forked);
	return 1;
}

static void *holder(void *base)
{
	dl_iterate_phdr(hold_list, base);
	return NULL;
}

static void fork_while_held(void *base)
{
	pthread_t thread;

	CHECK_EQ(pthread_create(&thread, NULL, holder, base), 0);
	sem_wait(&holding);
	patch_in_a_child();
	sem_post(&forked);
	pthread_join(thread, NULL);
}

static void *loader(void *unused)
{
	for (; !stop; loads++)
		dlclose(dlopen(PLAIN, RTLD_NOW));
	return unused;
}

int main(void)
{
	void *plugin = dlopen(PLAIN, RTLD_NOW);
	struct link_map *map;
	pthread_t thread;

	CHECK(plugin && !dlinfo(plugin, RTLD_DI_LINKMAP, (void *)&map));
	sem_init(&holding, 0, 0);
	sem_init(&forked, 0, 0);
	fork_while_held(NULL);
	fork_while_held((void *)map->l_addr);
	dlclose(plugin);

	CHECK_EQ(pthread_create(&thread, NULL, loader, NULL), 0);
	for (int i = 0; i < 100 || loads < 100; i++)
		patch_in_a_child();
	stop = true;
	return pthread_join(thread, NULL);
}
