/* A program with a stray pointer into the arena. */
#include <stdint.h>

#include "abi/session.h"
#include "scenes.h"

HELPER struct session_map find_arena(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	struct session_map map = { 0 };
	char line[512];

	while (maps && fgets(line, sizeof(line), maps)) {
		struct session *header = (void *)strtoul(line, NULL, 16);

		if (strstr(line, " rw-s ") && header->magic == SESSION_MAGIC)
			session_map_init(&map, header, &header->config);
	}
	CHECK(map.header);
	fclose(maps);
	return map;
}

HELPER void go_on(void)
{
	WORK(200000);
	work_in_thread(1000);
	puts("done");
}

SCENE(fill)
{
	struct session_map map = find_arena();

	WORK(10);
	memset(map.header, (int)strtol(operands[0], NULL, 0), session_size(&map.config));
	go_on();
}

SCENE(take_all_blocks)
{
	struct session_map map = find_arena();

	memset(map.header->used_blocks, 0xff, sizeof(map.header->used_blocks));
	go_on();
}

/* All but the header's first words, whose loss would end the recording at once. */
SCENE(sprinkle)
{
	struct session_map map = find_arena();
	unsigned seed = (unsigned)strtoul(operands[0], NULL, 0);
	const struct {
		void *start;
		size_t size;
	} places[] = {
		{ &map.header->status, sizeof(map.header->status) + 512 },
		{ map.header->used_threads, 8 },
		{ map.header->used_blocks, 8 },
		{ map.threads, 2 * sizeof(*map.threads) },
		{ map.edges, 64 },
		{ &map.blocks[0], 128 },
		{ &map.blocks[1], 128 },
		{ map.blocks, 4 * (size_t)BLOCK_SIZE },
	};

	for (int round = 0; round < 200; round++) {
		size_t place = (size_t)rand_r(&seed) % (sizeof(places) / sizeof(*places));
		size_t at = (size_t)rand_r(&seed) % places[place].size;

		((volatile char *)places[place].start)[at] = (char)rand_r(&seed);
		WORK(500);
	}
	go_on();
}
