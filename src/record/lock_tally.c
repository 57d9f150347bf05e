#include "record/lock_tally.h"

#include "base/string.h"
#include "edge/edge.h"
#include "record/clock.h"
#include "record/position.h"
#include "record/recorder.h"
#include "record/ring.h"

/* From here on a caller gets one tally for its first lock, and one for all its others. */
#define CROWDED (LOCKER_TALLIES / 4 * 3)
#define LEAST_SPANS 10U

/* The tally's place in the index, or else a free one. */
static uint16_t *find_place(struct locker *locker, uintptr_t address, uintptr_t return_address)
{
	uint64_t at = (address + (return_address << 20)) * UINT64_C(0x9e3779b97f4a7c15) >>
	              (64 - LOCKER_INDEX_BITS);

	for (uint32_t left = LOCKER_TALLIES; left && locker->index[at]; left--) {
		const struct lock_use *use =
			&locker->tallies[(locker->index[at] - 1U) % LOCKER_TALLIES].use;

		if (use->address == address && use->return_address == return_address)
			break;
		at = (at + 1) % ARRAY_SIZE(locker->index);
	}
	return &locker->index[at];
}

static struct lock_tally *find(struct locker *locker, uintptr_t address, uintptr_t return_address)
{
	uint32_t number = *find_place(locker, address, return_address);

	return number ? &locker->tallies[(number - 1) % LOCKER_TALLIES] : NULL;
}

static struct lock_tally *add(struct locker *locker, uintptr_t address, uintptr_t return_address)
{
	uint32_t at = locker->tally_count % LOCKER_TALLIES;

	locker->tallies[at] = (struct lock_tally){
		.use = { address, return_address, position_in_module(address),
		         position_in_module(edge_caller(return_address)) },
	};
	/* Release: a snapshot that counts the tally does not see an older one in its place. */
	__atomic_store_n(&locker->tally_count, at + 1, __ATOMIC_RELEASE);
	*find_place(locker, address, return_address) = (uint16_t)(at + 1);
	return &locker->tallies[at];
}

static struct lock_tally *add_or_share(struct locker *locker, uintptr_t address,
                                       uintptr_t return_address)
{
	struct lock_tally *others;

	if (locker->tally_count < CROWDED)
		return add(locker, address, return_address);
	others = find(locker, 0, return_address);
	if (others)
		return others;
	if (locker->tally_count + 2 >= LOCKER_TALLIES)
		return find(locker, 0, 0) ?: add(locker, 0, 0);
	add(locker, 0, return_address);
	return add(locker, address, return_address);
}

struct lock_tally *tally_get(struct locker *locker, uintptr_t address, uintptr_t return_address)
{
	return find(locker, address, return_address)
	               ?: add_or_share(locker, address, return_address);
}

bool tallies_are_due(const struct locker *locker, uint64_t now)
{
	uint64_t span = recorder.map.header->fold.tally_span;

	return (int64_t)(now - locker->first) >
	       (int64_t)(span * max(locker->tally_count, LEAST_SPANS));
}

void tallies_clear(struct locker *locker)
{
	bytes_fill(locker->index, 0, sizeof(locker->index));
	locker->tally_count = 0;
	locker->first = locker->last = clock_read();
}

void tallies_write(struct locker *locker)
{
	uint64_t start = clock_read_exactly();

	for (uint32_t at = 0; at < min(locker->tally_count, LOCKER_TALLIES); at++) {
		struct lock_record record = { .body = lock_tally_event(locker, at) };

		/* First, or a snapshot could find it both here and in the ring. */
		locker->tallies[at].count = 0;
		if (record.body.count)
			ring_write_payload(locker->epoch, EVENT_LOCK, LOCK_FOLDED, &record.head,
			                   sizeof(record.body));
	}
	tallies_clear(locker);
	ring_write_overhead(locker->epoch, start);
}
