#include "trace/nest/meter.h"

#define GROUP_GAPS 128 /* in one average */
#define ROUND_GROUPS 32
#define LONGEST_GAP (1024 * COST_UNIT) /* a longer one was interrupted */
/* Of an event besides its clock. */
#define LEAST_PATH (2 * COST_UNIT)
#define MOST_PATH (8 * COST_UNIT)

void meter_set_clock(struct meter *meter, uint32_t reading)
{
	meter->guess = (uint32_t)(reading + LEAST_PATH);
	meter->ceiling = (uint32_t)(2 * reading + MOST_PATH);
}

static void add_group(struct meter_side *side, const struct meter_group *group)
{
	uint32_t path = group->short_sum / group->short_count;

	side->least_path = side->groups++ ? min(side->least_path, path) : path;
	side->sum_of_stalls += group->sum / group->count - path;
	if (side->settled && side->groups < ROUND_GROUPS)
		return;
	side->path = side->least_path;
	side->stalls = side->sum_of_stalls / side->groups;
	if (side->groups == ROUND_GROUPS)
		*side = (struct meter_side){ side->path, side->stalls, .settled = true };
}

void meter_add(struct meter *meter, bool is_exit, uint64_t key, uint64_t gap)
{
	struct meter_group *group;

	if (gap > LONGEST_GAP)
		return;
	key = 2 * key + is_exit;
	group = &meter->groups[(key * UINT64_C(0x9e3779b97f4a7c15) >> 32) % METER_GROUPS];
	if (group->key != key)
		*group = (struct meter_group){ .key = key };
	group->sum += (uint32_t)gap;
	if (gap <= meter->ceiling) {
		group->short_count++;
		group->short_sum += (uint32_t)gap;
	}
	if (++group->count < GROUP_GAPS)
		return;
	if (group->short_count >= GROUP_GAPS * 2 / 5 &&
	    group->short_sum >= group->short_count * COST_UNIT)
		add_group(is_exit ? &meter->exit : &meter->entry, group);
	*group = (struct meter_group){ .key = key };
}

/* The two events do much the same, so one that seems far dearer has work in its gap. */
static uint32_t cost_of(const struct meter *meter, const struct meter_side *own,
                        const struct meter_side *other)
{
	if (!own->path)
		return other->path ? other->path + other->stalls : meter->guess;
	if (!other->path)
		return own->path + own->stalls;
	return min(own->path, other->path * 3 / 2) + min(own->stalls, other->stalls * 3 / 2);
}

struct event_cost meter_cost(const struct meter *meter)
{
	return (struct event_cost){ cost_of(meter, &meter->entry, &meter->exit),
		                    cost_of(meter, &meter->exit, &meter->entry) };
}
