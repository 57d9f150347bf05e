/*
 * Which targets a site holds.
 *
 * A site learns in rounds, each from a window of misses. It promotes the targets that missed, in
 * place of the least recently promoted ones if its slots are full. It thrashes if a target comes
 * back just after its eviction, or if more miss at once than it has slots. Then it doubles its
 * slots, and at the limit it backs off: it holds only targets that stand out, and learns rarely,
 * until it sees few enough again.
 */
#include "base/sys.h"
#include "promote/internal.h"

#define THRASH_ROUNDS 2 /* a target that is back this soon should have stayed */
#define STANDS_OUT 8    /* a backed-off site holds a target with one sample in this many */
#define OUTRUN_ROUNDS 3
#define LATEST_SAMPLES 16U

struct sampled_target {
	uintptr_t target;
	unsigned samples;
};

/* A window's targets, the most frequent first. Under the lock. */
static struct {
	struct sampled_target candidates[SITE_SAMPLES];
	unsigned count;
	unsigned samples;
	uint64_t sample_weight; /* the misses a second that one sample stands for */
} window;

static void tally(uintptr_t target)
{
	struct sampled_target *all = window.candidates;
	unsigned at = 0;

	while (at < window.count && all[at].target != target)
		at++;
	if (at == window.count)
		all[window.count++] = (struct sampled_target){ target, 0 };

	struct sampled_target found = { target, all[at].samples + 1 };

	for (; at && all[at - 1].samples < found.samples; at--)
		all[at] = all[at - 1];
	all[at] = found;
}

/* Whether the window ends on one or two targets, of which neither is the one that it began with. */
static bool has_moved_on(const struct branch *branch)
{
	uint32_t count = branch->sample_count, changes = 0;
	int32_t first = load_relaxed(&branch->first_sample), last = first;

	if (count < LATEST_SAMPLES)
		return false;
	for (uint32_t i = count - LATEST_SAMPLES; i != count; i++) {
		int32_t sample = load_relaxed(&branch->samples[i % SITE_SAMPLES]);

		if (sample == first)
			return false;
		changes += sample != last;
		last = sample;
	}
	return changes <= 2;
}

static void close_window(const struct promoter *promoter, struct branch *branch)
{
	uint64_t microseconds = (sys_now() - load_relaxed(&branch->window_start)) / 1000 + 1;
	uint64_t rate = load_relaxed(&branch->window_misses) * 1000000 / microseconds;

	window.count = 0;
	window.samples = min((unsigned)branch->sample_count, (unsigned)SITE_SAMPLES);
	window.sample_weight = rate / max(window.samples, 1U) + 1;
	for (unsigned i = 0; i < window.samples; i++) {
		int32_t offset = load_relaxed(&branch->samples[i]);

		if (offset != FAR_SAMPLE)
			tally((uintptr_t)promoter->code + (uintptr_t)(intptr_t)offset);
	}
	store_relaxed(&branch->window_misses, 0);
	store_relaxed(&branch->sample_count, 0);
}

static struct cell *find_node(const struct branch *branch, uintptr_t target)
{
	for_each_node(node, branch)
		if (node->node.target == target)
			return node;
	return NULL;
}

static unsigned count_promoted(const struct branch *branch)
{
	unsigned count = 0;

	for_each_node(node, branch)
		count += node->node.promoted;
	return count;
}

static unsigned slot_limit(const struct branch *branch)
{
	if (branch->is_goto)
		return LATENT_PROMOTE_MAX_SLOTS;
	return max((unsigned)promote_settings.slots, (unsigned)promote_settings.max_slots);
}

/* An interpreter's dispatch has many targets, and would only lose time by growing to them. */
unsigned branch_slots(const struct branch *branch)
{
	if (branch->is_goto)
		return slot_limit(branch);
	return min(max(branch->grown_slots, (unsigned)promote_settings.slots), slot_limit(branch));
}

size_t branch_promoted(const struct branch *branch, struct cell *nodes[LATENT_PROMOTE_MAX_SLOTS])
{
	size_t count = 0;

	for_each_node(node, branch) {
		if (!node->node.promoted)
			continue;

		size_t at = count++;

		for (; at && nodes[at - 1]->node.weight < node->node.weight; at--)
			nodes[at] = nodes[at - 1];
		nodes[at] = node;
	}
	return count;
}

static void set_promoted(struct promoter *promoter, struct branch *branch, struct cell *node,
                         bool promoted)
{
	if (node->node.promoted != promoted)
		branch_mark_stale(promoter, branch);
	node->node.promoted = promoted;
	node->node.round = branch->round;
}

void branch_evict_range(struct promoter *promoter, struct branch *branch, uintptr_t start,
                        uintptr_t end)
{
	for_each_node(node, branch) {
		if (node->node.promoted && node->node.target >= start && node->node.target < end) {
			set_promoted(promoter, branch, node, false);
			node->node.round = 0; /* its return will be no sign of thrashing */
		}
	}
}

static bool goes_before(const struct cell *a, const struct cell *b)
{
	if (a->node.round != b->node.round)
		return a->node.round < b->node.round;
	return a->node.weight < b->node.weight;
}

static void evict_down_to(struct promoter *promoter, struct branch *branch, unsigned slots)
{
	for (unsigned count = count_promoted(branch); count > slots; count--) {
		struct cell *oldest = NULL;

		for_each_node(node, branch)
			if (node->node.promoted && (!oldest || goes_before(node, oldest)))
				oldest = node;
		if (oldest)
			set_promoted(promoter, branch, oldest, false);
	}
}

static void promote(struct promoter *promoter, struct branch *branch,
                    const struct sampled_target *candidate)
{
	struct cell *node = find_node(branch, candidate->target);

	if (!node)
		node = cell_add_node(promoter, branch, candidate->target);
	if (!node)
		return;
	node->node.weight = max(node->node.promoted ? node->node.weight : 0,
	                        candidate->samples * window.sample_weight);
	set_promoted(promoter, branch, node, true);
}

static bool thrashes(const struct branch *branch)
{
	unsigned wanted = count_promoted(branch);
	bool came_back = false;

	for (unsigned i = 0; i < window.count; i++) {
		const struct cell *node = find_node(branch, window.candidates[i].target);

		if (node && node->node.promoted)
			continue;
		wanted++;
		came_back |= node && node->node.round &&
		             branch->round - node->node.round <= THRASH_ROUNDS;
	}
	return wanted > branch_slots(branch) && (came_back || window.count > branch_slots(branch));
}

/* Returns false if the site is at its limit and still thrashes. */
static bool make_room(struct branch *branch)
{
	while (thrashes(branch)) {
		if (branch_slots(branch) == slot_limit(branch))
			return false;
		branch->grown_slots = 2 * branch_slots(branch);
	}
	return true;
}

static bool stands_out(const struct sampled_target *candidate)
{
	return candidate->samples * STANDS_OUT >= window.samples;
}

static bool leads_into_own_function(const struct promoter *promoter, const struct branch *branch)
{
	uintptr_t site = (uintptr_t)branch_site(promoter, branch);
	uintptr_t target = window.candidates[0].target;

	return branch->gate->keeps_flags &&
	       max(site, target) - min(site, target) <
	               promoter->entries[branch_index(promoter, branch)].function_size;
}

void branch_learn(struct promoter *promoter, struct branch *branch)
{
	branch->outrun = has_moved_on(branch) ? branch->outrun + 1 : 0;
	close_window(promoter, branch);
	if (!window.samples)
		return;
	/* Even a site that promotes nothing gains by skipping its thunk. */
	if (!branch->round++)
		branch_mark_stale(promoter, branch);
	/* Whatever it promoted would be out of date before it had paid for its batch. */
	if (branch->outrun >= OUTRUN_ROUNDS && !branch->is_goto) {
		branch_evict_range(promoter, branch, 0, UINTPTR_MAX);
		window.count = 0;
	}
	if (!window.count) {
		branch->level = MAX_LEVEL;
		return;
	}
	if (!branch->nodes)
		branch->is_goto = leads_into_own_function(promoter, branch);

	if (branch->backed_off && 4 * window.count <= 3 * slot_limit(branch))
		branch->backed_off = false;
	if (!branch->backed_off && !make_room(branch)) {
		/* With nothing promoted, the next window shows the true share of each target. */
		branch_evict_range(promoter, branch, 0, UINTPTR_MAX);
		branch->backed_off = true;
		branch->level = MAX_LEVEL;
		return;
	}

	/* Hits are not seen, so what was busy long ago slowly gives way. */
	for_each_node(node, branch)
		node->node.weight -= node->node.weight / 8;
	for (unsigned i = 0; i < window.count; i++)
		if (!branch->backed_off || stands_out(&window.candidates[i]))
			promote(promoter, branch, &window.candidates[i]);
	evict_down_to(promoter, branch,
	              branch->backed_off ? min(branch_slots(branch), (unsigned)STANDS_OUT)
	                                 : branch_slots(branch));

	if (promoter->cells_used == promoter->cell_count)
		branch->level = MAX_LEVEL;
	else if (branch->level && !branch->backed_off)
		branch->level--;
}
