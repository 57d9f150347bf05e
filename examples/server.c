/*
 * A server with a rare slow request, for docs/slow-request.md. It makes its own load: each worker
 * serves a stream of look-ups in a shared cache.
 *
 * usage: server [SECONDS]
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Functions this small would be inlined, unlike a real server's. */
#define FUNCTION __attribute__((noinline))

#define WORKERS 3
#define SLOTS 4096
#define SAVE_EVERY 10000

static struct {
	pthread_mutex_t lock;
	unsigned long keys[SLOTS];
	unsigned long changes;
} cache = { .lock = PTHREAD_MUTEX_INITIALIZER };

static atomic_bool closing;
static atomic_ulong served;

FUNCTION unsigned long parse_request(const char *text)
{
	return strtoul(text + sizeof("GET /") - 1, NULL, 10);
}

/* The sleep stands for a disk. */
FUNCTION void save_cache(void)
{
	struct timespec disk = { 0, 20000000 };

	nanosleep(&disk, NULL);
}

FUNCTION void cache_insert(unsigned long key)
{
	if (++cache.changes % SAVE_EVERY == 0)
		save_cache();
	cache.keys[key % SLOTS] = key;
}

FUNCTION int lock_cache(void)
{
	return pthread_mutex_lock(&cache.lock);
}

FUNCTION void cache_lookup(unsigned long key)
{
	if (lock_cache())
		abort();
	if (cache.keys[key % SLOTS] != key)
		cache_insert(key);
	pthread_mutex_unlock(&cache.lock);
}

FUNCTION void handle_request(const char *text)
{
	cache_lookup(parse_request(text));
	served++;
}

FUNCTION void *worker(void *first_key)
{
	unsigned long key = *(const unsigned long *)first_key;
	char request[32];

	while (!closing) {
		key = key * 48271 % 2147483647;
		snprintf(request, sizeof(request), "GET /%lu", key);
		handle_request(request);
		usleep(50);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	unsigned long first_keys[WORKERS];
	pthread_t workers[WORKERS];

	for (unsigned i = 0; i < WORKERS; i++) {
		first_keys[i] = i + 1;
		if (pthread_create(&workers[i], NULL, worker, &first_keys[i]))
			return 1;
	}
	printf("serving as process %d\n", getpid());
	fflush(stdout);
	sleep(argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 120);
	closing = 1;
	for (unsigned i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	printf("served %lu requests\n", (unsigned long)served);
	return 0;
}
