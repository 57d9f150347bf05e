#include "record/lifetime.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "abi/control.h"
#include "base/atfork.h"
#include "base/memory.h"
#include "base/reserve.h"
#include "base/sys.h"
#include "common/descriptor.h"
#include "edge/edge.h"
#include "module/module.h"
#include "record/fork.h"
#include "record/invitation.h"
#include "record/plan.h"
#include "record/recorder.h"
#include "site/site.h"
#include "text/text.h"

/* Sites that take less than this are not worth another look at every thread. */
#define SITE_BYTES_KEPT (256 << 10)
#define ENDING_TRIES 200

/*
 * Where the arena is. A thread may be held up anywhere on its way to a ring, so the place is never
 * given up: it is a reserve between recordings.
 */
static struct place {
	void *memory;
	size_t size;
} place;

/* From the first question until the code is as it was. The patching lock guards changes. */
static _Atomic bool engaged;

/*
 * A signal handler may have switched away from a thread that was on its way through a stub, and the
 * command sees only the stacks that threads are on.
 */
static atomic_bool has_other_stacks;

/*
 * Under mlockall() a new mapping counts as locked, and is filled if it can be written. One that
 * grows from an unlocked page is neither. Over an earlier arena there is no moment without access.
 */
static long map_unlocked(void *over, size_t size, int flags, int fd)
{
	long seed = sys(mmap, NULL, page_size(), PROT_NONE, flags | MAP_NORESERVE, fd, 0);
	long draft, result;

	if (sys_failed(seed))
		return seed;
	sys(munlock, seed, page_size());
	draft = sys(mremap, seed, page_size(), size, MREMAP_MAYMOVE);
	if (sys_failed(draft)) {
		sys(munmap, seed, page_size());
		return draft;
	}
	sys(madvise, draft, size, MADV_DONTDUMP);
	result = sys(mprotect, draft, size, PROT_READ | PROT_WRITE) ?: draft;
	if (over && result == draft)
		result = sys(mremap, draft, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, over);
	if (sys_failed(result))
		sys(munmap, draft, size);
	return result;
}

long record_map_blank(void *over, size_t size)
{
	return map_unlocked(over, size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

static int engage(uint64_t cookie, bool attached)
{
	int error = engaged ? -EBUSY : recorder_prepare(place.memory, place.size, cookie);

	if (error)
		return error;
	engaged = true;
	recorder.attached = attached;
	return 0;
}

static int disengage(bool all)
{
	int result;

	recorder_stop();
	recorder.attached = false;
	result = plan_undo(all);
	if (result == CONTROL_DONE) {
		engaged = false;
		if (!reserve_hold(place.memory, place.size))
			record_map_blank(place.memory, place.size);
	}
	return result;
}

static bool is_orphaned(void)
{
	return engaged && !recorder_is_alive();
}

static int end_if_orphaned(void *unused)
{
	(void)unused;
	return is_orphaned() ? disengage(true) : 0;
}

void record_notice_end(void)
{
	if (is_orphaned())
		module_try_run(end_if_orphaned, NULL);
}

void record_notice_other_stack(void)
{
	if (!atomic_load_explicit(&has_other_stacks, memory_order_relaxed))
		has_other_stacks = true;
}

static int end_now(void *unused)
{
	(void)unused;
	return engaged ? disengage(true) : 0;
}

void record_end_early(void)
{
	module_run(end_now, NULL);
}

bool record_try_ending(void)
{
	int error;

	recorder_stop();
	for (int tries = 0; (error = module_try_run(end_now, NULL)) && tries < ENDING_TRIES;
	     tries++)
		futex_wait(&error, (uint32_t)error, NSEC_PER_MSEC);
	return !error;
}

bool record_is_engaged(void)
{
	end_if_orphaned(NULL);
	return engaged;
}

static void begin(void)
{
	recorder_go();
	plan_all();
	plan_watch();
}

int record_begin_own(void *arena, size_t size, const struct own_hooks *own)
{
	int error = recorder_prepare(arena, size, 0);

	if (error)
		return error;
	engaged = true;
	recorder.own = own;
	begin();
	return 0;
}

void record_end_own(void)
{
	recorder_stop();
	/* Someone may be in the middle of a batch of latent/text.h. */
	while (plan_undo(true) == -EAGAIN) {
		text_lock();
		text_unlock();
	}
	recorder.own = NULL;
	engaged = false;
}

static int join(void *cookie)
{
	int error = engage(*(const uint64_t *)cookie, false);

	if (!error)
		begin();
	return error;
}

void record_start(void)
{
	const struct invitation *invitation = invitation_accept();

	atfork_add(fork_mark, fork_done_in_parent, recorder_forked);
	place.memory = invitation ? invitation_map(&place.size) : NULL;
	if (place.memory && !module_run(join, (void *)&invitation->cookie))
		return;
	memory_free(place.memory, place.size);
	place = (struct place){ 0 };
}

/* The command opens the descriptor and sizes the file while the thread is between two calls. */
static long make_file(void)
{
	return sys(memfd_create, "latent", MFD_CLOEXEC | MFD_ALLOW_SEALING);
}

/* Likewise it takes a copy of the second socket, and sends another process's file through that. */
static long receive_file(void)
{
	struct descriptor_message parcel;
	int pair[2];
	long result = sys(socketpair, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, pair);

	if (result < 0)
		return result;
	descriptor_message_init(&parcel, -1);
	sys(recvmsg, pair[0], &parcel.message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	sys(close, pair[0]);
	sys(close, pair[1]);
	return parcel.control.fd < 0 ? -EPIPE : parcel.control.fd;
}

static int open_arena(long fd, size_t size)
{
	long address = -EPIPE;
	bool fits = size <= place.size;

	if (fd < 0)
		return (int)fd;
	if (sys(lseek, fd, 0, SEEK_END) == (long)size)
		address = map_unlocked(fits ? place.memory : NULL, size, MAP_SHARED, (int)fd);
	sys(close, fd);
	if (sys_failed(address))
		return (int)address;
	if (!fits)
		place = (struct place){ (void *)address, size };
	return CONTROL_DONE;
}

/* The steps of CONTROL_END that follow the recording's. */
static int give_back(void)
{
	int more = site_drop_copies();

	if (more)
		return more < 0 ? more : CONTROL_MORE;
	return !has_other_stacks && site_idle_bytes() > SITE_BYTES_KEPT ? CONTROL_VACATE
	                                                                : CONTROL_DONE;
}

/* No site can have been on since, but for a hook: any later recording has another cookie. */
static int step_after_end(uint32_t step)
{
	if (step == CONTROL_END)
		return give_back();
	if (step != CONTROL_FREE || has_other_stacks)
		return -ESTALE;
	if (site_free_idle())
		return CONTROL_MORE;
	edge_drop_index();
	return CONTROL_DONE;
}

struct step {
	uint32_t step;
	uint64_t argument;
};

static int take_step(void *data)
{
	const struct step *step = data;

	if (step->step == CONTROL_OPEN || step->step == CONTROL_JOIN) {
		if (!engaged)
			return open_arena(step->step == CONTROL_OPEN ? make_file() : receive_file(),
			                  step->argument);
		return is_orphaned() ? disengage(false) ?: CONTROL_MORE : -EBUSY;
	}
	if (step->step == CONTROL_ENGAGE)
		return place.memory ? engage(step->argument, true) : -EPROTO;
	if (step->argument != recorder.cookie)
		return -ESTALE;
	if (!engaged)
		return step_after_end(step->step);

	switch (step->step) {
	case CONTROL_PATCH:
	case CONTROL_PATCH_STOPPED:
		return plan_step(step->step == CONTROL_PATCH_STOPPED);
	case CONTROL_GO:
		if (epoch_is_on(recorder.epoch))
			return -EALREADY;
		if (!plan_is_whole())
			return CONTROL_MORE;
		plan_watch();
		recorder_go();
		return CONTROL_DONE;
	case CONTROL_END:
		return disengage(false) ?: give_back();
	default:
		return -ENOSYS;
	}
}

int record_step(uint32_t step, uint64_t argument)
{
	return module_try_run(take_step, &(struct step){ step, argument });
}
