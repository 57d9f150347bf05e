#include "cli/session/early_waits.h"

#include <string.h>
#include <sys/syscall.h>

#include "abi/lock_state.h"
#include "cli/base/clock.h"
#include "cli/session/locks.h"
#include "common/glibc.h"

#define PRECISION 64         /* the time between two looks is this part of the wait so far */
#define MUTEX_KINDS 0x3ffU   /* the flags of glibc's */
#define RWLOCK_SLEEP_VALUE 2 /* of either futex word, with 1 more if a writer has the lock */

/* A thread that sleeps on a futex. */
struct sleeper {
	const struct attachment *attachment;
	struct proc_syscall call;
	frame_array frames;
	size_t in_libc; /* how many of them */
};

static const char *symbol_at(const struct sleeper *sleeper, size_t frame)
{
	uint64_t pc = sleeper->frames.items[frame].pc;
	Dwfl_Module *module = dwfl_addrmodule(sleeper->attachment->unwinder->dwfl, pc);
	const char *name = module ? dwfl_module_addrname(module, pc) : NULL;

	return name ? name + strspn(name, "_") : "";
}

static size_t count_libc_frames(const struct sleeper *sleeper)
{
	size_t count = 0;

	array_for_each(frame, &sleeper->frames) {
		const struct remote_module *module =
			remote_module_at(sleeper->attachment->remote, frame->pc);
		const char *name = module ? basename(module->path) : "";

		if (!is_glibc_part(name, "libc") && !is_glibc_part(name, "libpthread"))
			break;
		count++;
	}
	return count;
}

/* Robust, timed and priority mutexes wait in functions that a stripped libc does not name. */
static bool looks_like_mutex(const struct sleeper *sleeper)
{
	const char *name = symbol_at(sleeper, 0);
	pthread_mutex_t mutex;
	struct lock_state state;

	if (!strcmp(name, "syscall") || !strcmp(name, "lll_lock_wait_private") ||
	    !remote_read(sleeper->attachment->remote, sleeper->call.arguments[0], &mutex,
	                 sizeof(mutex)))
		return false;
	state = mutex_state(&mutex);
	return state.awaited && state.holder && LOCK_WORD(&mutex, __nusers) &&
	       !(LOCK_WORD(&mutex, __kind) & MUTEX_STATE & ~MUTEX_KINDS) &&
	       (LOCK_WORD(&mutex, __kind) & (MUTEX_ROBUST | MUTEX_INHERITS) ||
	        (LOCK_WORD(&mutex, __lock) & MUTEX_STATE) == 2);
}

static enum lock_operation operation_of(const struct sleeper *sleeper)
{
	for (size_t i = 0; i < sleeper->in_libc; i++) {
		enum lock_operation operation = lock_operation_of(symbol_at(sleeper, i));

		if (operation)
			return operation;
	}
	return sleeper->in_libc && looks_like_mutex(sleeper) ? LOCK_MUTEX : LOCK_NONE;
}

/* An rwlock has three words to sleep on. The value that is expected there tells which it is. */
static uint64_t lock_address(const struct proc_syscall *call, enum lock_operation operation)
{
	uint32_t value = (uint32_t)call->arguments[2];
	uint64_t word = call->arguments[0];

	if (operation == LOCK_MUTEX || value > RWLOCK_SLEEP_VALUE + 1)
		return word;
	if (operation == LOCK_WRITER && value != RWLOCK_SLEEP_VALUE)
		return word - offsetof(pthread_rwlock_t, __data.__writers_futex);
	return word - offsetof(pthread_rwlock_t, __data.__wrphase_futex);
}

static struct lock_state read_state(const struct remote *remote, uint64_t address,
                                    enum lock_operation operation)
{
	pthread_rwlock_t rwlock;
	pthread_mutex_t mutex;

	if (operation == LOCK_MUTEX && remote_read(remote, address, &mutex, sizeof(mutex)))
		return mutex_state(&mutex);
	if (operation != LOCK_MUTEX && remote_read(remote, address, &rwlock, sizeof(rwlock)))
		return rwlock_state(&rwlock, operation == LOCK_READER);
	return (struct lock_state){ 0 };
}

static uint64_t position_at(const struct catalog *catalog, uint64_t address)
{
	array_for_each(file, &catalog->files)
		if (address - (*file)->loaded_at < (*file)->size)
			return (*file)->position + address - (*file)->loaded_at;
	return POSITION_UNKNOWN;
}

static struct lock_event describe(const struct sleeper *sleeper, const struct catalog *catalog,
                                  enum lock_operation operation)
{
	uint64_t address = lock_address(&sleeper->call, operation);
	struct lock_state state = read_state(sleeper->attachment->remote, address, operation);
	struct lock_event event = {
		.address = address,
		.position = position_at(catalog, address),
		.holder = state.holder,
		.flags = LOCK_PARTIAL | (state.shared ? LOCK_SHARED : 0) |
		         (operation == LOCK_READER ? LOCK_READS : 0),
	};

	for (size_t i = 0; i <= LOCK_FRAMES && sleeper->in_libc + i < sleeper->frames.count; i++)
		*(i ? &event.outer[i - 1] : &event.caller) =
			position_at(catalog, sleeper->frames.items[sleeper->in_libc + i].pc + 1);
	return event;
}

/* Its caller is then a thunk, which lies in no module. */
static bool is_recorded(const struct sleeper *sleeper)
{
	return sleeper->in_libc < sleeper->frames.count &&
	       !remote_module_at(sleeper->attachment->remote,
	                         sleeper->frames.items[sleeper->in_libc].pc);
}

static const struct stack_sample *sample_of(const struct attachment *attachment, int tid)
{
	for (size_t i = 0; i < attachment->sample_count; i++)
		if (attachment->samples[i].tid == tid)
			return &attachment->samples[i];
	return NULL;
}

/* One that has just been borrowed is on its way back. Another has lain down since its sample. */
static bool find_sleep(struct sleeper *sleeper, int tid)
{
	const struct stack_sample *sample = sample_of(sleeper->attachment, tid);
	struct stack_sample fresh = { .tid = tid };

	if (!proc_syscall(tid, &sleeper->call))
		sleeper->call = sample ? sample->call : (struct proc_syscall){ .number = -1 };
	/* That is how a wait with a deadline goes on after a stop. */
	if (sleeper->call.number != SYS_futex && sleeper->call.number != SYS_restart_syscall)
		return false;
	registers_move(&fresh.registers, sleeper->call.pc, sleeper->call.sp);
	if (!sample || memcmp(&sample->call, &sleeper->call, sizeof(sample->call)) != 0)
		sample = &fresh;
	sleeper->frames = unwind(sleeper->attachment->unwinder, sample);
	sleeper->in_libc = count_libc_frames(sleeper);
	return true;
}

void early_waits_find(struct tasks *tasks, const struct catalog *catalog,
                      const struct attachment *attachment)
{
	id_array threads = remote_threads(attachment->remote);

	array_for_each(tid, &threads) {
		struct sleeper sleeper = { .attachment = attachment };
		enum lock_operation operation =
			find_sleep(&sleeper, *tid) ? operation_of(&sleeper) : LOCK_NONE;

		if (operation && operation < LOCK_TRY && !is_recorded(&sleeper)) {
			struct task *task = tasks_add_early(tasks, attachment->remote->pid, *tid,
			                                    attachment->start_ns);

			task->thread.early_wait.event = describe(&sleeper, catalog, operation);
			task->early_wait_sp = sleeper.call.sp;
		}
		array_free(&sleeper.frames);
	}
	array_free(&threads);
}

/* A thread that is woken in vain comes back to the same place. One that is killed waited to the
 * end. */
static void look_at(struct task *task)
{
	struct early_wait *wait = &task->thread.early_wait;
	struct proc_syscall call;

	if (proc_syscall(task->tid, &call) && call.sp == task->early_wait_sp &&
	    call.arguments[0] - wait->event.address < sizeof(pthread_rwlock_t))
		wait->end_ns = 0;
	else if (!wait->end_ns && !thread_is_exiting(task->tid))
		wait->end_ns = clock_ns(CLOCK_MONOTONIC);
}

/* Whatever gives it a slot shows that it has gone on. */
static bool may_be_waiting(const struct task *task)
{
	return task->thread.early_wait.event.address && !task->thread.ring.slot && !task->ended;
}

void early_waits_watch(struct tasks *tasks)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	array_for_each(each, &tasks->live) {
		struct task *task = *each;

		if (!may_be_waiting(task) || now_ns < task->next_look_ns)
			continue;
		look_at(task);
		task->next_look_ns = now_ns + (now_ns - task->thread.running_ns) / PRECISION;
	}
}

void early_waits_finish(struct tasks *tasks)
{
	tasks_discover(tasks);
	array_for_each(task, &tasks->live) {
		if (may_be_waiting(*task))
			look_at(*task);
		(*task)->thread.leaving_ns = clock_ns(CLOCK_MONOTONIC);
	}
}
