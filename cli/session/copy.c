#include "cli/session/copy.h"

#include <string.h>
#include <sys/mman.h>

#include "cli/base/message.h"
#include "heap/memory.h"
#include "trace/drain/flight.h"

void *arena_blank(const struct session_config *config)
{
	void *memory = mmap(NULL, session_size(config), PROT_READ | PROT_WRITE,
	                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		die("cannot copy the rings: %m\nAsk for less with --ring or --buffer.");
	return memory;
}

void arena_copy_add(struct arena_copy *copy, struct source_thread thread,
                    const struct session_map *map)
{
	size_t size = thread.running_count * sizeof(*thread.running);

	if (thread.ring.slot)
		thread.ring.slot = copy->map.threads + (thread.ring.slot - map->threads);
	/* It may have claimed its slot after the copy was made. */
	if (thread.ring.slot && !thread.ring.slot->ready)
		thread.ring.slot = NULL;
	thread.command = thread.command ? xstrdup(thread.command) : NULL;
	thread.running = size ? memcpy(xmalloc(size), thread.running, size) : NULL;
	size = thread.absence_count * sizeof(*thread.absences);
	thread.absences = size ? memcpy(xmalloc(size), thread.absences, size) : NULL;
	copy->threads[copy->thread_count++] = thread;
}

struct arena_copy arena_copy_clone(const struct arena_copy *copy)
{
	struct arena_copy clone = *copy;

	clone.threads = xcalloc(copy->thread_count, sizeof(*copy->threads));
	clone.thread_count = 0;
	flight_copy(&copy->map, arena_blank(&copy->map.config), &clone.map);
	for (size_t i = 0; i < copy->thread_count; i++)
		arena_copy_add(&clone, copy->threads[i], &copy->map);
	return clone;
}

void arena_copy_free(struct arena_copy *copy)
{
	for (size_t i = 0; i < copy->thread_count; i++) {
		free(copy->threads[i].command);
		free(copy->threads[i].running);
		free(copy->threads[i].absences);
	}
	free(copy->threads);
	munmap(copy->map.header, session_size(&copy->map.config));
}
