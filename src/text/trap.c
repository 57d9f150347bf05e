/*
 * The SIGTRAP handler of the breakpoint protocol.
 *
 * A trap is delivered some time after it is taken, by when the breakpoint, and even the batch, may
 * be gone. So the handler stays installed, and tells three cases apart:
 *
 *	the address is in the active batch	do what the new instruction does
 *	no breakpoint is there any more		late: run whatever is there now
 *	anything else				the program's own
 */
#include <errno.h>
#include <signal.h>

#include "arch_trap.h"
#include "base/sys.h"
#include "common/macros.h"
#include "text/commit.h"

/* libc blocks every signal for a moment while a thread starts or ends. */
#define BLOCKED_TRIES 20
#define BLOCKED_WAIT_NS NSEC_PER_MSEC
#define HANDLER_WAIT_NS 20000

static const struct text_batch *active;
/* One for the commit and one for each handler that is reading the batch; 0 between batches. */
static _Atomic unsigned int references;
/* Counts the batches that have begun. */
static _Atomic unsigned long generation;
/* What the program had installed. Two copies, so that a handler never reads one half written. */
static struct sigaction program_actions[2];
static _Atomic unsigned int program_action;

static bool get_batch(void)
{
	unsigned int count = references;

	while (count && !atomic_compare_exchange_weak(&references, &count, count + 1))
		;
	return count;
}

static const struct text_change *find_change(const uint8_t *site)
{
	size_t low = 0, high = active->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct text_change *change = &active->changes[middle];

		if (change->address == site)
			return change->protocol == TEXT_BY_TRAP ? change : NULL;
		if (change->address < site)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

static bool handle_active(const uint8_t *site, void *context)
{
	if (!get_batch())
		return false;

	const struct text_change *change = find_change(site);
	bool retry = change && !arch_trap_emulate(context, site, change->new, change->length);

	references--;
	if (retry) {
		arch_trap_resume(context, site);
		sleep_for(HANDLER_WAIT_NS);
	}
	return change;
}

static bool handle(const uint8_t *site, void *context)
{
	for (;;) {
		unsigned long seen = generation;

		if (handle_active(site, context))
			return true;
		if (!arch_trap_remains(site)) {
			arch_trap_resume(context, site);
			return true;
		}
		/* Unless a batch has begun since the search, that breakpoint is not ours. */
		atomic_thread_fence(memory_order_acquire);
		if (seen == generation)
			return false;
	}
}

static void die_of_trap(void)
{
	static const struct sigaction by_default = { .sa_handler = SIG_DFL };
	long process = sys(getpid), thread = sys(gettid);

	sigaction(SIGTRAP, &by_default, NULL);
	sys(tgkill, process, thread, SIGTRAP);
}

/* Does what the kernel would have done without our handler. */
static void pass_on(siginfo_t *info, ucontext_t *context)
{
	struct sigaction *action = &program_actions[program_action];
	void (*handler)(int) = action->sa_handler;
	void (*info_handler)(int, siginfo_t *, void *) = action->sa_sigaction;

	/* A trap that the CPU raised cannot be ignored. */
	if (handler == SIG_DFL || (handler == SIG_IGN && info->si_code > 0)) {
		die_of_trap();
		return;
	}
	if (handler == SIG_IGN)
		return;

	uint64_t mask = context->uc_sigmask.__val[0] | action->sa_mask.__val[0];

	signals_restore(action->sa_flags & SA_NODEFER ? mask : mask | 1ULL << (SIGTRAP - 1));
	if ((unsigned int)action->sa_flags & SA_RESETHAND)
		action->sa_handler = SIG_DFL;
	if (action->sa_flags & SA_SIGINFO)
		info_handler(SIGTRAP, info, context);
	else
		handler(SIGTRAP);
}

static void on_trap(int signal, siginfo_t *info, void *context)
{
	const uint8_t *site = arch_trap_site(info, context);

	(void)signal;
	if (site && handle(site, context))
		text_count(&text_counters.traps, 1);
	else
		pass_on(info, context);
}

/*
 * Other signals wait, so that none can jump out of the handler while it holds a reference. SIGTRAP
 * itself stays open, or a thread in here would look like one that blocks it.
 */
static int install_handler(void)
{
	static struct sigaction ours = { .sa_sigaction = on_trap };
	unsigned int spare = !program_action;
	struct sigaction *theirs = &program_actions[spare];

	if (sigaction(SIGTRAP, NULL, theirs))
		return -ENOTSUP;
	if (theirs->sa_sigaction == on_trap)
		return 0;
	program_action = spare;
	ours.sa_flags = SA_SIGINFO | SA_NODEFER | (theirs->sa_flags & (SA_RESTART | SA_ONSTACK));
	ours.sa_mask.__val[0] = ~(1UL << (SIGTRAP - 1));
	return sigaction(SIGTRAP, &ours, NULL) ? -ENOTSUP : 0;
}

int traps_begin(const struct text_batch *batch)
{
	for (int tries = 1; thread_may_block(SIGTRAP); tries++) {
		if (tries == BLOCKED_TRIES)
			return -EDEADLK;
		sleep_for(BLOCKED_WAIT_NS);
	}

	int error = install_handler();

	if (error)
		return error;
	active = batch;
	references = 1;
	generation++;
	/* Pairs with the fence in handle(): who sees a breakpoint sees this generation. */
	atomic_thread_fence(memory_order_release);
	return 0;
}

void traps_end(void)
{
	references--;
	while (references)
		sleep_for(HANDLER_WAIT_NS);
}
