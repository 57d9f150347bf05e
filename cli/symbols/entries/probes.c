/* Finds, for each probe, instructions that can make room for a jump, and moves them. */
#include "cli/symbols/entries/probes.h"

#include "cli/symbols/entries/judge.h"

#define NOP 0x90
#define LONG_JUMP UINT64_C(6)

/* One probe, as it is being judged. */
struct probe_trial {
	struct binary *binary;
	const struct ways *ways;
	const struct part *part;
	struct probe_site *site;
	uint64_t low, high; /* the room that its neighbours leave */
};

static bool read_window(struct prologue *window, const struct image *image,
                        const struct probe_site *site)
{
	struct code_decoder decoder = decoder_open(image, site->start, site->end);
	struct instruction *next = window->moved;

	window->count = window->pad.length = 0;
	for (; window->count < MOVE_MAX && decoder_next(&mover_x86_64, &decoder, next); next++) {
		next->is_probe = next->address == site->address;
		window->count++;
	}
	return window->count && site->start + decoder.at == site->end;
}

/* What merely looks like an address counts only where an instruction starts. */
static bool is_entered(const struct probe_trial *trial, const struct prologue *window)
{
	const struct probe_site *site = trial->site;
	unsigned ways = ways_at(trial->ways, site->start) & WAY_READ;

	for (uint64_t at = site->start + 1; at < site->end; at++)
		ways |= ways_at(trial->ways, at) & ~(unsigned)(WAY_POINTER | WAY_LABEL);
	for (size_t i = 0; i < window->count; i++)
		if (instruction_end(&window->moved[i]) < site->end)
			ways |= ways_at(trial->ways, instruction_end(&window->moved[i]));
	return ways;
}

static bool covers_function_site(const struct probe_trial *trial)
{
	const struct site_section *table = binary_sites(trial->binary);

	for (size_t i = 0; i < table->count; i++)
		if (table->sites[i] < trial->site->end &&
		    table->sites[i] + mover_x86_64.jump_size > trial->site->start)
			return true;
	return false;
}

/*
 * A call must be the last, and only padding may follow a jump. A loop would stay in the moved code,
 * and pass the probe by.
 */
static bool can_move(const struct probe_trial *trial, const struct instruction *each,
                     const struct instruction *end)
{
	const struct probe_site *site = trial->site;
	const struct part *part = trial->part;

	if (each->address >= part->end)
		return each->is_padding && !ways_at(trial->ways, each->address);
	if (each->is_pinned || each->is_landing || instruction_spoils_red_zone(each, part) ||
	    (each->target >= site->start && each->target < site->end) ||
	    (each->flow == FLOW_CALL && each->target > part->start && each->target < part->end))
		return false;
	if (each->flow == FLOW_ON || each->flow == FLOW_BRANCH)
		return instruction_end(each) != part->end;
	if (instruction_end(each) == site->end)
		return true;
	for (const struct instruction *next = each + 1; next < end; next++)
		if (!next->is_padding || next->is_probe)
			return false;
	return each->flow != FLOW_CALL;
}

static const char *try_window(const struct probe_trial *trial, uint64_t start, uint64_t end)
{
	struct probe_site *site = trial->site;
	struct prologue window;
	struct moved_code code;

	site->start = start;
	site->end = end;
	site->imports = false;
	if (end - start < LONG_JUMP || start < trial->low || end > trial->high ||
	    covers_function_site(trial) || !read_window(&window, trial->ways->image, site))
		return "there is no room for a jump beside it";
	if (is_entered(trial, &window))
		return "other code leads to the instructions beside it";
	for (const struct instruction *each = window.moved; each < window.moved + window.count;
	     each++) {
		if (!can_move(trial, each, window.moved + window.count))
			return "the instructions beside it cannot be moved";
		site->imports |= instruction_may_import(each, &trial->ways->plts);
	}
	return prologue_move(&window, &mover_x86_64, &code)
	               ? NULL
	               : "the instructions beside it cannot be moved";
}

/* Where the instructions near a probe start, and the last of them ends. */
struct instruction_starts {
	uint64_t before[LONG_JUMP], after[LONG_JUMP]; /* by their distance from the NOP, or 0 */
};

/* A window may end in the padding after its function. False if the probe is no NOP. */
static bool find_bounds(const struct probe_trial *trial, struct instruction_starts *bounds)
{
	uint64_t nop = trial->site->address;
	struct code_decoder decoder =
		decoder_open(trial->ways->image, trial->part->start, trial->part->end + MOVE_MAX);
	struct instruction each;
	bool found = false;

	*bounds = (struct instruction_starts){ 0 };
	while (decoder_next(&mover_x86_64, &decoder, &each) && each.address < nop + LONG_JUMP) {
		found |= each.address == nop && each.bytes[0] == NOP;
		if (each.address <= nop)
			bounds->before[min(nop - each.address, LONG_JUMP - 1)] = each.address;
		if (each.address >= nop)
			bounds->after[each.address - nop] = instruction_end(&each);
	}
	return found;
}

/* Starts as early as it can: what comes before a probe is seldom a call, which is slow to move. */
static const char *find_window(const struct probe_trial *trial,
                               const struct instruction_starts *bounds)
{
	const char *obstacle = NULL;

	for (size_t back = LONG_JUMP; back--;) {
		uint64_t start = bounds->before[back], end = 0;

		for (size_t on = 0; on < LONG_JUMP && end < start + LONG_JUMP; on++)
			end = max(end, bounds->after[on]);
		if (start && !(obstacle = try_window(trial, start, end)))
			break;
	}
	return obstacle;
}

/* It has to be a variable that stays writable. */
static bool is_semaphore(const struct image *image, uint64_t address)
{
	bool writable = false;

	for (size_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];

		if (address - segment->p_vaddr >= segment->p_memsz)
			continue;
		if (segment->p_type == PT_GNU_RELRO)
			return false;
		writable |=
			segment->p_type == PT_LOAD && (segment->p_flags & (PF_W | PF_X)) == PF_W;
	}
	return writable && address % sizeof(uint16_t) == 0;
}

static const char *judge(struct probe_trial *trial)
{
	const struct probe_site *site = trial->site;
	const struct part *part = trial->part = ways_part_at(trial->ways, site->address);
	struct instruction_starts bounds;

	if (!part)
		return "its function has no unwind information";
	if (part->undecoded)
		return "not all of its function can be decoded";
	if (part->jumps_indirectly && part->takes_own_labels)
		return "a computed jump may lead to the instructions beside it";
	if (!find_bounds(trial, &bounds))
		return "it is no NOP";
	if (site->semaphore && !is_semaphore(trial->ways->image, site->semaphore))
		return "its semaphore is no variable";
	return find_window(trial, &bounds);
}

static void judge_all(probe_array *probes, struct binary *binary, const struct ways *ways)
{
	struct probe_trial trial = { .binary = binary, .ways = ways };

	array_for_each(site, probes) {
		trial.site = site;
		trial.high = site == array_last(probes) ? UINT64_MAX : site[1].address;
		site->obstacle = judge(&trial);
		trial.low = max(trial.low, site->obstacle ? site->address + 1 : site->end);
	}
}

void probes_judge(probe_array *probes, struct binary *binary)
{
	const char *refusal = binary_machine(binary) == EM_X86_64 ? binary_entries_refusal(binary)
	                                                          : "is not for x86-64";
	struct ways ways = { 0 };

	if (!refusal && probes->count && !ways_find(&ways, binary, &mover_x86_64))
		refusal = "is damaged";
	if (!refusal)
		judge_all(probes, binary, &ways);
	else
		array_for_each(site, probes) {
			site->obstacle = "its file ";
			site->refusal = refusal;
		}
	ways_free(&ways);
}

bool probe_move(struct binary *binary, const struct probe_site *site, uint64_t start,
                struct moved_entry *moved)
{
	const struct image *image = binary_image(binary);
	struct prologue window;
	struct moved_code code;
	struct probe *probe;

	if (!read_window(&window, image, site) || !prologue_move(&window, &mover_x86_64, &code) ||
	    !moved_code_pack(&code, image, site->start, site->end - site->start, start, moved))
		return false;
	moved->flags |= ENTRY_PROBE | ENTRY_LONG;
	probe = entry_probe(moved);
	*probe = (struct probe){ .address = (uint32_t)(site->address - start),
		                 .semaphore =
		                         site->semaphore ? (uint32_t)(site->semaphore - start) : 0,
		                 .count = (uint32_t)site->count };
	for (size_t i = 0; i < site->count; i++) {
		probe->arguments[i] = site->arguments[i];
		if (site->arguments[i].base == PROBE_MODULE)
			probe->arguments[i].offset =
				(int64_t)((uint64_t)site->arguments[i].offset - start);
	}
	return !site->semaphore || site->semaphore - start <= UINT32_MAX;
}
