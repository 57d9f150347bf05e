#include "record/plan.h"

#include <errno.h>

#include "abi/control.h"
#include "base/memory.h"
#include "base/sys.h"
#include "edge/edge.h"
#include "record/claim.h"
#include "record/dlmopen.h"
#include "record/entry.h"
#include "record/execs.h"
#include "record/hazard.h"
#include "record/loader.h"
#include "record/position.h"
#include "record/probe.h"
#include "record/question.h"
#include "record/recorder.h"
#include "record/restriction.h"
#include "record/ring.h"
#include "record/tracepoint.h"
#include "site/moved.h"
#include "text/commit.h"

/* Patching this many sites takes a fraction of a millisecond, page copies included. */
#define STEP_SITES 2000U
#define STEP_BYTES (512U << 10)
#define PAGE_SITES 50U /* take as long as a page that is swapped */

/* How often the threads are stopped for one answer, if some are always inside its sites. */
#define MOST_STOPS 20

/* How long a process that has been attached to waits for the answers about one dlopen(). */
#define ANSWER_NS (8 * NSEC_PER_MSEC)

/* Where the steps have got to. A module may be unloaded between two, so it goes by its id. */
static struct plan_progress {
	uint32_t module;
	enum {
		STAGE_TABLE,
		STAGE_STUBS,
		STAGE_ASK,
		STAGE_ANSWER,
		STAGE_JOIN,
		STAGE_VACATE,
		STAGE_WRITE,
	} stage;
	unsigned stops;
	size_t joined; /* the first site of the latest answer */
	struct questions questions;
	struct session_block *block;
	size_t undone; /* sites of the first module that is still marked */
} progress;

/* A module is marked from its first question until it has been undone. */
static bool is_marked(const struct module *module)
{
	return module->state[MODULE_RECORD];
}

static void mark(struct module *module)
{
	int error = dlmopen_watch(module);

	if (error)
		recorder_status()->patch_error = error;
	module->state[MODULE_RECORD] = module;
	position_learn(module);
}

static struct module *first_module(bool marked)
{
	for_each_module(module)
		if (is_marked(module) == marked)
			return module;
	return NULL;
}

static void take_back(struct module *module)
{
	for_each_table(table, module)
		for_each_site(site, table)
			if (!site->patched && site->next != site_resume)
				site_set_recorder(table, site, NULL);
}

/* Fails only with -EAGAIN. Any other error is the recorder's to tell, and the program runs on. */
static int commit(struct questions *questions, unsigned flags)
{
	struct session_status *status = recorder_status();
	uint64_t syncs = text_counters.syncs;
	long result;

	if (!questions->patches)
		return 0;
	result = site_commit(flags | SITE_BEST_EFFORT);
	if (result == -EBUSY)
		return -EAGAIN;
	if (result >= 0) {
		status->patched += questions->patches - (uint64_t)result;
		status->passed_over += (uint64_t)result;
		status->syncs += text_counters.syncs - syncs;
	} else {
		status->patch_error = (int32_t)result;
		for_each_module(module)
			take_back(module);
		site_commit(flags | SITE_BEST_EFFORT);
	}
	questions->patches = 0;
	return 0;
}

/* Taking a jump from several instructions may copy its page twice. */
static size_t undoing_cost(const struct site_table *table, const struct site *site)
{
	bool shares_page = site > table->sites &&
	                   (site_address(site) ^ site_address(site - 1)) < SMALLEST_PAGE;

	return table->source->spans && !shares_page ? PAGE_SITES : 1;
}

/* Spends @budget on the module's sites, and unmarks it once they are all off. */
static void undo_module(struct module *module, size_t *budget)
{
	size_t before = 0; /* the sites of its earlier tables */

	record_no_probes(module);
	for_each_table(table, module) {
		if (table->source->is_own)
			continue;
		for (; progress.undone < before + table->count; progress.undone++) {
			struct site *site = &table->sites[progress.undone - before];

			site_forget_answer(site);
			if (site->next == site_resume && !site->resting)
				continue;
			if (!*budget)
				return;
			*budget -= min(*budget, undoing_cost(table, site));
			site_set_recorder(table, site, NULL);
		}
		before += table->count;
	}
	record_no_tracepoints(module);
	position_remove(module->start);
	module->state[MODULE_RECORD] = NULL;
	progress.undone = 0;
}

/* Requests that are asked at once, each in a block of its own. */
struct requests {
	size_t count;
	struct session_request *each[REQUEST_CHAIN];
};

/* Those that got no answer in time stay with the thread, in case one still comes. */
static __thread struct unanswered {
	struct session_request *first;
	uint64_t generation;
} unanswered;

static void release_chain(struct session_request *request)
{
	for (int i = 0; request && i < REQUEST_CHAIN; i++) {
		uint32_t next = request->next;

		release_block((void *)request);
		request = (void *)session_block_at(&recorder.map, next);
	}
}

/* Adds the questions about a large module's further sites, as far as the rings can spare blocks. */
static void chain_further(struct requests *requests, struct questions ahead, struct module *module)
{
	size_t most = min((size_t)REQUEST_CHAIN, (size_t)recorder.map.config.blocks / 16);
	struct session_block *block;

	while (ahead.kind == REQUEST_FUNCTIONS && requests->count < most &&
	       (ahead.first += ahead.limit) < site_table_get(module)->count &&
	       (block = claim_block())) {
		memory_populate(block, sizeof(*block));
		question_next(&ahead, module, (void *)block);
		requests->each[requests->count - 1]->next = block_number(block);
		requests->each[requests->count++] = (void *)block;
	}
}

/* Does what the answers will call for, while the recorder works them out. */
static void work_ahead(struct module *module)
{
	recorder_call();
	site_table_prepare(site_table_get(module));
	if (!module->untimed)
		can_time_calls();
}

static bool ask(const struct requests *requests, struct module *module, uint64_t deadline)
{
	/* Reading a large file's symbols keeps the recorder from its rounds for a while. */
	struct patience patience = { .naps_to_spare = 160, .deadline = deadline };
	struct session_request *first = requests->each[0];
	struct session_thread *thread = ring_join();

	if (!thread || thread->request) {
		release_chain(first);
		return false;
	}
	if (unanswered.generation == recorder_generation())
		release_chain(unanswered.first);
	unanswered = (struct unanswered){ first, recorder_generation() };
	/* Both pair with the recorder's answers_serve(): the question goes out, the answer comes
	 * in. */
	atomic_store_explicit(&thread->request, block_number((void *)first), memory_order_release);
	if (requests->count > 1)
		work_ahead(module);
	while (atomic_load_explicit(&thread->request, memory_order_acquire))
		if (!recorder_wait(&patience))
			return false;
	unanswered.first = NULL;
	return true;
}

/* Asks the question in @request and those that can go with it, and acts on the answers. */
static bool settle(struct questions *questions, struct module *module,
                   struct session_request *request, uint64_t deadline)
{
	struct requests requests;

	requests.count = 1;
	requests.each[0] = request;
	if (recorder.own) {
		recorder.own->answer(module, request);
	} else {
		chain_further(&requests, *questions, module);
		if (!ask(&requests, module, deadline))
			return false;
	}
	for (size_t i = 0; i < requests.count; i++) {
		question_answered(questions, module, requests.each[i]);
		if (i)
			release_block((void *)requests.each[i]);
	}
	return true;
}

/* The modules of one dlopen() share what is left of ANSWER_NS. */
static uint64_t deadline_for(const struct module *module)
{
	static uint64_t load, deadline;

	if (load != module->load)
		deadline = sys_now() + ANSWER_NS;
	load = module->load;
	return recorder.attached ? deadline : 0;
}

static bool plan_module(struct module *module, struct questions *questions)
{
	struct patience patience = { .deadline = deadline_for(module) };
	struct session_block *block;

	mark(module);
	if (recorder.attached && module_came_late())
		return false;
	while (!(block = claim_block()))
		if (!recorder_wait(&patience))
			return false;
	questions->kind = 0;
	questions->first = 0;
	while (question_next(questions, module, (void *)block))
		if (!settle(questions, module, (void *)block, patience.deadline))
			return false;
	release_block(block);
	return true;
}

/* The command will borrow a thread, and do the module from the start. */
static void leave_for_later(struct module *module, struct questions *questions)
{
	size_t all = SIZE_MAX;

	if (!recorder.attached) {
		recorder_status()->patch_error = -ETIMEDOUT;
		return;
	}
	undo_module(module, &all);
	questions->patches = 0;
	recorder_status()->late_modules++;
	recorder_call();
}

/* Does the modules from @first up to @end. */
static void plan_modules(struct module *first, const struct module *end)
{
	struct questions questions = { .limit = REQUEST_SITES };
	uint64_t start;

	if (recorder_generation() == GENERATION_OFF)
		return;
	start = sys_now();
	for (struct module *module = first; module != end; module = module->next)
		if (recorder_generation() != GENERATION_OFF && !is_marked(module) &&
		    !plan_module(module, &questions))
			leave_for_later(module, &questions);
	commit(&questions, 0);
	recorder_status()->patch_ns += sys_now() - start;
}

/* In a commit of their own, so that no moved entry overlaps one of these sites. */
static int watch_restrictions(unsigned flags)
{
	restrictions_watch();
	execs_watch();
	return site_commit(flags | SITE_BEST_EFFORT) == -EBUSY ? -EAGAIN : 0;
}

void plan_all(void)
{
	watch_restrictions(0);
	plan_modules(module_first(), NULL);
}

static struct module *module_in_hand(void)
{
	struct module *next;

	for_each_module(module)
		if (module->id == progress.module)
			return module;
	next = first_module(false);
	progress.module = next ? next->id : 0;
	progress.stage = STAGE_TABLE;
	progress.questions = (struct questions){ .limit = STEP_SITES };
	if (next)
		mark(next);
	return next;
}

/* Makes the next commit look again at those of these sites that are still off. */
static void retry_sites(struct site_table *table, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		struct site *site = &table->sites[i];

		if (!site->patched && site->next != site_resume)
			site_set_recorder(table, site, site->next);
	}
}

/*
 * The command may be killed while it holds the threads, and then they run on in the middle of a
 * step. All that can be relied on is that they were outside the sites when the step began. So split
 * sites are joined in one step, and patched in a later one that begins that way.
 */
static int step_split(struct site_table *table, bool world_stopped)
{
	if (progress.stage == STAGE_VACATE && !world_stopped)
		return CONTROL_STOP_WORLD;
	retry_sites(table, progress.joined, progress.questions.first);
	if (progress.stage == STAGE_JOIN) {
		if (site_commit(SITE_JOIN | SITE_NOWAIT | SITE_BEST_EFFORT) == -EBUSY)
			return -EAGAIN;
		progress.stage = STAGE_VACATE;
		return CONTROL_MORE;
	}
	if (commit(&progress.questions, SITE_NOWAIT | SITE_VACATED))
		return -EAGAIN;
	progress.stage = STAGE_ASK;
	return CONTROL_DONE;
}

/*
 * Moved entries have no harmless form in between, so the command writes their jumps. A library may
 * be unloaded before it gets to that, so its list is made again once the threads have stopped.
 */
static int step_moved(struct site_table *table, bool world_stopped)
{
	bool will_hold = world_stopped || table->module->executable;

	if (progress.stops < MOST_STOPS && (!progress.stops || recorder.map.header->patches) &&
	    entries_list_patches(table, (void *)progress.block)) {
		progress.stops += will_hold;
		recorder.map.header->patches = block_number(progress.block);
		return will_hold ? CONTROL_WRITE : CONTROL_STOP_WORLD;
	}
	retry_sites(table, 0, table->count);
	progress.stage = STAGE_ASK;
	return CONTROL_DONE;
}

static int step_module(struct module *module, bool world_stopped)
{
	struct site_table *table;
	bool large;

	/* Getting the pages is most of the work of reading a table. */
	if (progress.stage == STAGE_TABLE && site_table_warm(module, STEP_BYTES))
		return CONTROL_MORE;
	table = site_table_get(module);
	large = table && table->count > STEP_SITES;
	switch (progress.stage) {
	case STAGE_TABLE:
		progress.stage = STAGE_STUBS;
		return large ? CONTROL_MORE : CONTROL_DONE;
	case STAGE_STUBS:
		progress.stage = STAGE_ASK;
		if (large)
			site_table_prepare(table);
		return large ? CONTROL_MORE : CONTROL_DONE;
	case STAGE_ASK:
		if (commit(&progress.questions, SITE_NOWAIT))
			return -EAGAIN;
		if (!question_next(&progress.questions, module, (void *)progress.block)) {
			progress.module = 0;
			return CONTROL_DONE;
		}
		progress.stage = STAGE_ANSWER;
		/* Release: pairs with the load in the recorder's answer_at(). */
		atomic_store_explicit(&recorder.map.header->request, block_number(progress.block),
		                      memory_order_release);
		recorder_call();
		return CONTROL_MORE;
	case STAGE_ANSWER:
		progress.joined = progress.questions.first;
		question_answered(&progress.questions, module, (void *)progress.block);
		progress.stage = STAGE_ASK;
		if (progress.questions.kind == REQUEST_FUNCTIONS && progress.questions.patches &&
		    site_table_is_split(table))
			progress.stage = STAGE_JOIN;
		else if (progress.questions.moved)
			progress.stage = STAGE_WRITE;
		progress.stops = 0;
		break;
	case STAGE_WRITE:
		return step_moved(progress.questions.moved, world_stopped);
	case STAGE_JOIN:
	case STAGE_VACATE:
		return table ? step_split(table, world_stopped) : -ENOMEM;
	}
	return CONTROL_DONE;
}

int plan_step(bool world_stopped)
{
	uint64_t start = sys_now();
	struct module *module;

	/* Acquire: pairs with the store in the recorder's answer_at(). */
	if (atomic_load_explicit(&recorder.map.header->request, memory_order_acquire))
		return CONTROL_MORE;
	if (!progress.block) {
		if (watch_restrictions(SITE_NOWAIT))
			return -EAGAIN;
		progress.block = claim_block();
		edge_prepare();
		return progress.block ? CONTROL_MORE : -ENOBUFS;
	}
	while ((module = module_in_hand())) {
		int result = step_module(module, world_stopped);

		if (result != CONTROL_DONE)
			return result;
		/* Looking into hundreds of modules adds up, even if they have no sites. */
		if (!progress.module && sys_now() - start > NSEC_PER_MSEC / 4)
			return CONTROL_MORE;
	}
	return CONTROL_DONE;
}

bool plan_is_whole(void)
{
	return !progress.module && !first_module(false);
}

/* Thunks that are on a stack by now stay there. */
static void stop_timing(void)
{
	for_each_module(module)
		for_each_table(table, module)
			for_each_site(site, table)
				if (site->next != site_resume && table->source != &site_probes)
					site_take_answer(table, site, site->function, false);
}

static void module_added(struct module *module)
{
	/* One without sites can change what is safe for the others. */
	if (recorder_generation() != GENERATION_OFF && edge_limit()) {
		if (!can_time_calls())
			stop_timing();
		entries_mind_module(module);
		site_commit(SITE_BEST_EFFORT);
	}
	plan_modules(module, module->next);
}

static void module_removed(struct module *module)
{
	position_remove(module->start);
	for_each_table(table, module) {
		if (table->source != &site_nops)
			edge_forget((uintptr_t)table->stubs, table->stub_bytes);
		if (table->far)
			edge_forget((uintptr_t)table->far, table->far_bytes);
	}
	progress.undone = 0;
}

void plan_watch(void)
{
	static struct module_watcher watcher = { module_added, module_removed, NULL };
	static bool watching;

	if (!watching)
		module_watch(&watcher);
	watching = true;
}

int plan_undo(bool all)
{
	size_t budget = all ? SIZE_MAX : 2 * STEP_SITES;
	struct module *module;

	while ((module = first_module(true)) && budget)
		undo_module(module, &budget);
	if (!module) {
		loader_unguard();
		restrictions_unwatch();
		execs_unwatch();
	}
	if (site_commit(SITE_NOWAIT | SITE_BEST_EFFORT) == -EBUSY)
		return -EAGAIN;
	if (module)
		return CONTROL_MORE;
	if (dlmopen_unwatch())
		return -EAGAIN;
	hazard_reset();
	progress = (struct plan_progress){ 0 };
	return CONTROL_DONE;
}
