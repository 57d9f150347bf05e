/* Every way into and out of the single mode, as C and as C++. */
#include <errno.h>
#include <latent/smp.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/wait.h>
#include <threads.h>
#ifdef WITH_PLUGIN
#include <dlfcn.h>
#endif

#include "check.h"
#include "prefix.h"

#define ADDS 50000L
#define ROUNDS 4

static long counter;
static int running;

#define CHECK_OPERATIONS(type)                                                \
	do {                                                                  \
		volatile type cells[2] = { 12, 99 };                          \
		type expected = 1;                                            \
		latent_smp_add(&cells[0], 3);                                 \
		latent_smp_sub(&cells[0], 1);                                 \
		latent_smp_and(&cells[0], 7);                                 \
		latent_smp_or(&cells[0], 18);                                 \
		latent_smp_xor(&cells[0], 3);                                 \
		CHECK_EQ(latent_smp_fetch_add(&cells[0], -22), 21);           \
		CHECK(!latent_smp_compare_exchange(&cells[0], &expected, 5)); \
		CHECK(expected == (type)-1);                                  \
		CHECK(latent_smp_compare_exchange(&cells[0], &expected, 5));  \
		CHECK(cells[0] == 5 && cells[1] == 99);                       \
	} while (0)

static void check_mode(bool single)
{
	long *pointer = NULL, *seen = NULL;

	CHECK_EQ(latent_smp_is_single(), single);
	CHECK_EQ(is_locked(), !single);
	CHECK_OPERATIONS(uint8_t);
	CHECK_OPERATIONS(int16_t);
	CHECK_OPERATIONS(uint32_t);
	CHECK_OPERATIONS(int64_t);
	CHECK(latent_smp_compare_exchange(&pointer, &seen, &counter) && pointer == &counter);
}

static void add(void)
{
	for (long i = 0; i < ADDS; i++)
		latent_smp_add(&counter, 1);
}

static int race(void *unused)
{
	(void)unused;
	CHECK(is_locked());
	__atomic_fetch_add(&running, 1, __ATOMIC_SEQ_CST);
	while (__atomic_load_n(&running, __ATOMIC_SEQ_CST) % 2)
		;
	add();
	return 0;
}

static void *race_pthread(void *unused)
{
	race(unused);
	return NULL;
}

/* On a busy machine a joined thread can take a while to go. */
static void enter(void)
{
	int error;

	while ((error = latent_smp_enter_single()) == -EBUSY)
		;
	CHECK_EQ(error, 0);
	check_mode(true);
}

static void no_update_is_lost(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		pthread_t pthread;
		thrd_t thrd;

		enter();
		add();
		if (round == 0)
			CHECK_EQ(latent_smp_leave_single(), 0);
		if (round % 2)
			CHECK_EQ(thrd_create(&thrd, race, NULL), thrd_success);
		else
			CHECK_EQ(pthread_create(&pthread, NULL, race_pthread, NULL), 0);
		race(NULL);
		CHECK_EQ(round % 2 ? thrd_join(thrd, NULL) : pthread_join(pthread, NULL), 0);
		check_mode(false);
	}
	CHECK_EQ(counter, ADDS * 3 * ROUNDS);
}

static void threads_refuse_the_mode(void)
{
	pthread_t thread;

	CHECK_EQ(pthread_create(&thread, NULL, race_pthread, NULL), 0);
	CHECK_EQ(latent_smp_enter_single(), -EBUSY);
	check_mode(false);
	race(NULL);
	pthread_join(thread, NULL);
}

static void a_child_has_its_own_mode(void)
{
	int status;

	enter();
	enter();
	if (!fork()) {
		check_mode(true);
		CHECK_EQ(latent_smp_leave_single(), 0);
		check_mode(false);
		_exit(0);
	}
	CHECK(wait(&status) > 0 && status == 0);
	check_mode(true);
	CHECK_EQ(latent_smp_leave_single(), 0);
	CHECK_EQ(latent_smp_leave_single(), 0);
}

#ifdef WITH_PLUGIN
static void plugins_follow(const char *path)
{
	for (int round = 0; round < 2; round++) {
		enter();

		void *plugin = dlopen(path, RTLD_NOW);

		CHECK(plugin);

		bool (*plugin_is_locked)(void) = (bool (*)(void))dlsym(plugin, "plugin_is_locked");

		CHECK(!plugin_is_locked());
		CHECK_EQ(latent_smp_leave_single(), 0);
		CHECK(plugin_is_locked());
		enter();
		CHECK(!plugin_is_locked());
		dlclose(plugin);
		CHECK_EQ(latent_smp_leave_single(), 0);
	}
}
#endif

int main(void)
{
	check_mode(false);
	no_update_is_lost();
	threads_refuse_the_mode();
	a_child_has_its_own_mode();
#ifdef WITH_PLUGIN
	plugins_follow("./plugin.so");
#endif
	return 0;
}
