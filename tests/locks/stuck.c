/*
 * stuck SCENE: threads wait for locks before a recording begins, or beyond its end. It prints the
 * threads' ids once they all sleep. A byte of input then lets the holder go on, and a second ends
 * it.
 */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define APART __attribute__((noipa))
#define MAX_THREADS 12
#define OBJECTS 5000

pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER, other = PTHREAD_MUTEX_INITIALIZER, robust;
pthread_mutex_t beat = PTHREAD_MUTEX_INITIALIZER, calm = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t again = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER, being_read = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static pthread_t threads[MAX_THREADS];
static atomic_long tids[MAX_THREADS], done;
static int count;

static bool is_in_futex(long tid)
{
	char path[64];
	long number = -1;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%ld/syscall", tid);
	file = fopen(path, "r");
	if (file && fscanf(file, "%ld", &number) != 1)
		number = -1;
	if (file)
		fclose(file);
	return number == SYS_futex;
}

static void (*jobs[MAX_THREADS])(void);

static void *run(void *number)
{
	tids[(long)number] = syscall(SYS_gettid);
	jobs[(long)number]();
	return NULL;
}

/* Returns once the thread sleeps. */
static void start(void (*job)(void))
{
	long number = count++;

	jobs[number] = job;
	pthread_create(&threads[number], NULL, run, (void *)number);
	while (!tids[number] || !is_in_futex(tids[number]))
		usleep(1000);
}

static void announce(void)
{
	printf("%ld", syscall(SYS_gettid));
	for (int i = 0; i < count; i++)
		printf(" %ld", tids[i]);
	puts("");
	fflush(stdout);
}

#define TAKER(name, take, release, lock) \
	static APART void name(void)     \
	{                                \
		take(&(lock));           \
		release(&(lock));        \
		done++;                  \
	}

TAKER(want_table, pthread_mutex_lock, pthread_mutex_unlock, table)
TAKER(want_robust, pthread_mutex_lock, pthread_mutex_unlock, robust)
TAKER(want_again, pthread_mutex_lock, pthread_mutex_unlock, again)
TAKER(read_written, pthread_rwlock_rdlock, pthread_rwlock_unlock, written)
TAKER(write_written, pthread_rwlock_wrlock, pthread_rwlock_unlock, written)
TAKER(write_read, pthread_rwlock_wrlock, pthread_rwlock_unlock, being_read)
TAKER(use_calm, pthread_mutex_lock, pthread_mutex_unlock, calm)

static APART void want_in_time(void)
{
	struct timespec limit = { time(NULL) + 3600, 0 };

	if (!pthread_mutex_timedlock(&table, &limit))
		pthread_mutex_unlock(&table);
	done++;
}

static APART void give_up(void)
{
	struct timespec limit;

	clock_gettime(CLOCK_REALTIME, &limit);
	limit.tv_sec += limit.tv_nsec >= 950000000;
	limit.tv_nsec = (limit.tv_nsec + 50000000) % 1000000000;
	done += pthread_mutex_timedlock(&table, &limit) != 0;
}

static void await_condition(void)
{
	pthread_mutex_lock(&other);
	for (;;)
		pthread_cond_wait(&never, &other);
}

static void await_semaphore(void)
{
	sem_t semaphore;

	sem_init(&semaphore, 0, 0);
	sem_wait(&semaphore);
}

static void await_barrier(void)
{
	pthread_barrier_wait(&barrier);
}

static void await_thread(void)
{
	pthread_join(threads[count - 2], NULL);
}

static APART void cross(void)
{
	pthread_mutex_lock(&other);
	want_table();
	done++;
}

static APART void relock(void)
{
	pthread_mutex_lock(&table);
	want_table();
	done++;
}

static APART void lock_and_leave(void)
{
	pthread_mutex_lock(&table);
	done++;
}

/* Its long holds show the test when the recording has begun. */
static void await_input(void)
{
	struct timeval now = { 0 };
	fd_set input;
	char byte;

	do {
		pthread_mutex_lock(&beat);
		usleep(2000);
		pthread_mutex_unlock(&beat);
		FD_ZERO(&input);
		FD_SET(0, &input);
	} while (!select(1, &input, NULL, NULL, &now));
	if (read(0, &byte, 1) != 1)
		exit(0);
}

static void join_and_announce(int first)
{
	for (int i = first; i < count; i++)
		pthread_join(threads[i], NULL);
	announce();
	await_input();
}

static APART void release_all(void)
{
	usleep(50000);
	pthread_mutex_unlock(&table);
	pthread_mutex_unlock(&robust);
	pthread_rwlock_unlock(&written);
	pthread_rwlock_unlock(&being_read);
	done++;
}

static void early(void)
{
	void (*const others[])(void) = { await_condition, await_semaphore, await_barrier,
		                         await_thread };
	void (*const waiters[])(void) = { want_table,   want_in_time,  want_robust,
		                          read_written, write_written, write_read };
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&robust, &attributes);
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_mutex_lock(&table);
	pthread_mutex_lock(&robust);
	pthread_rwlock_wrlock(&written);
	pthread_rwlock_rdlock(&being_read);
	for (int i = 0; i < 4; i++)
		start(others[i]);
	for (int i = 0; i < 6; i++)
		start(waiters[i]);
	announce();
	await_input();
	release_all();
	join_and_announce(4);
}

/* The locks were taken before the recording, and stay taken. */
static void kept(void)
{
	pthread_mutex_lock(&table);
	pthread_mutex_lock(&again);
	announce();
	await_input();
	want_again();
	jobs[count++] = give_up;
	pthread_create(&threads[0], NULL, run, NULL);
	join_and_announce(0);
}

static APART void deadlock(void)
{
	pthread_mutex_lock(&table);
	start(cross);
	announce();
	pthread_mutex_lock(&other);
	done++;
}

static APART void use_object(pthread_mutex_t *object)
{
	pthread_mutex_lock(object);
	pthread_mutex_unlock(object);
	done++;
}

static void many(void)
{
	static pthread_mutex_t objects[OBJECTS];

	for (int i = 0; i < 10 * OBJECTS; i++) {
		use_object(&objects[i % OBJECTS]);
		if (i >= OBJECTS)
			use_calm();
	}
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Prints for how long it had the lock, and how long that took with locking and unlocking. */
static APART void hold_briefly(void)
{
	long inside = 0, outside = 0;

	for (int i = 0; i < 10000; i++) {
		long before = now(), start, end;

		pthread_mutex_lock(&calm);
		for (start = end = now(); end - start < 25000;)
			end = now();
		pthread_mutex_unlock(&calm);
		inside += end - start;
		outside += now() - before;
	}
	printf("%ld %ld\n", inside, outside);
}

static void on_signal(int number)
{
	(void)number;
	use_calm();
}

static void interrupt_wait(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	pthread_mutex_lock(&table);
	start(want_table);
	pthread_kill(threads[0], SIGUSR1);
	while (!done)
		usleep(1000);
	pthread_mutex_unlock(&table);
	pthread_join(threads[0], NULL);
}

static void wait_and_end(void (*job)(void))
{
	start(job);
	announce();
	usleep(100000);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";

	if (!strcmp(scene, "early"))
		early();
	if (!strcmp(scene, "kept"))
		kept();
	if (!strcmp(scene, "deadlock"))
		deadlock();
	if (!strcmp(scene, "relock"))
		wait_and_end(relock);
	if (!strcmp(scene, "orphan")) {
		jobs[count++] = lock_and_leave;
		pthread_create(&threads[0], NULL, run, NULL);
		pthread_join(threads[0], NULL);
		wait_and_end(want_table);
	}
	if (!strcmp(scene, "signal"))
		interrupt_wait();
	if (!strcmp(scene, "many"))
		many();
	if (!strcmp(scene, "brief"))
		hold_briefly();
	return 0;
}
