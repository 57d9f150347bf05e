#include "cli/session/attach.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/attach/borrow.h"
#include "cli/attach/children.h"
#include "cli/attach/errand.h"
#include "cli/attach/process.h"
#include "cli/attach/room.h"
#include "cli/attach/sandbox.h"
#include "cli/attach/steps.h"
#include "cli/base/terminal.h"

#define MAX_SWEEPS 100

static struct tracer tracer;
static volatile sig_atomic_t interrupted;

/* What the children that inherit the arena are known by. */
static ino_t arena_inode;
static uint64_t arena_boot_ns;

static void on_signal(int number)
{
	if (number == SIGUSR1)
		tracer.snapshots.wanted = true;
	else
		interrupted |= number != SIGCHLD;
	if (tracer.arena.map.header)
		arena_wake(&tracer.arena);
}

static void catch_signals(void)
{
	static const int caught[] = { SIGINT, SIGTERM, SIGQUIT, SIGCHLD, SIGUSR1 };
	struct sigaction action = { .sa_handler = on_signal,
		                    .sa_flags = SA_RESTART | SA_NOCLDSTOP };

	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaction(caught[i], &action, NULL);
	if (!hangup_is_ignored())
		sigaction(SIGHUP, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

static void explain(const struct remote *remote, int error)
{
	if (!remote_is_there(remote))
		error = -ESRCH;
	if (error == -EBUSY || error == -ESTALE)
		print_error(
			"process %d is being recorded already\nEnd the other `latent record` first. If there is none, the program is recording itself with latent_record_start().",
			remote->pid);
	else if (error == -EPROTO)
		print_error(
			"process %d has a liblatent that this command cannot talk to\nUse the latent of the same release.",
			remote->pid);
	else if (error == -ERESTLESS)
		print_error(
			"process %d has code that can only be patched while all its threads are stopped, and they could not be\n"
			"One may be blocked in sendmmsg() or on a disk. Try again later, or build it with `latent cc`.",
			remote->pid);
	else if (error == -ENOEXEC)
		print_error(
			"glibc refused to load liblatent.so into process %d\nThat takes a glibc as new as this command's, room for thread-local data, and the library's file or a mounted /proc. "
			"Or build it with `latent cc --link-runtime`.",
			remote->pid);
	else
		borrow_explain(remote, error, "attach to");
}

static bool open_arena(struct attachment *attachment, const struct session_config *config)
{
	int arena = attach_open(attachment);
	void *memory =
		mmap(NULL, attachment->arena_size, PROT_READ | PROT_WRITE, MAP_SHARED, arena, 0);
	struct stat file = { 0 };

	if (memory == MAP_FAILED)
		explain(attachment->remote, arena < 0 ? arena : -errno);
	fstat(arena, &file);
	arena_inode = file.st_ino;
	close(arena);
	if (memory == MAP_FAILED)
		return false;
	if (!attachment->remote->control_address)
		remote_refresh(attachment->remote);
	arena_adopt(&tracer.arena, memory, config);
	attachment->cookie = tracer.arena.cookie;
	attachment->map = &tracer.arena.map;
	return true;
}

/* No event is read yet: the calls that were running come first. */
static void answer(void *data)
{
	const struct attachment *attachment = data;

	tracer_answer(&tracer, attachment->remote->view);
	arena_beat(&tracer.arena);
	arena_sleep(&tracer.arena, NSEC_PER_MSEC);
}

static void answer_and_drain(void *data)
{
	const struct attachment *attachment = data;

	if (attachment->map->header->request) {
		answers_finish(&tracer.answers);
		tracer_answer(&tracer, attachment->remote->view);
	}
	tracer_round(&tracer);
}

/* Takes a step while the recording goes on. The process may have installed a filter by now. */
static int visit(struct attachment *attachment, int (*step)(void *attachment))
{
	char *obstacle = tracer.settings->force
	                         ? NULL
	                         : sandbox_obstacle(attachment->remote, SYSCALL_ALWAYS);
	int error = obstacle ? -EPERM : errand_run(step, answer_and_drain, attachment);

	free(obstacle);
	return remote_is_there(attachment->remote) ? error : -ESRCH;
}

/* Returns for how many children the @step has succeeded. */
static size_t visit_children(struct attachment *attachment, int (*step)(void *attachment))
{
	pid_array children = children_find(arena_inode, arena_boot_ns);
	struct remote *first = attachment->remote, child;
	size_t done = 0;

	attachment->remote = &child;
	array_for_each(pid, &children) {
		if (*pid == first->pid)
			continue;
		if (remote_try_open(&child, *pid) && child.code.runtime)
			done += !visit(attachment, step);
		remote_close(&child);
	}
	attachment->remote = first;
	array_free(&children);
	return done;
}

static void patch_late_modules(struct attachment *attachment)
{
	static uint32_t seen;
	uint32_t late = tracer.arena.map.header->status.late_modules;

	if (late == seen)
		return;
	seen = late;
	visit(attachment, attach_catch_up);
	if (tracer.arena.map.header->status.processes > 1)
		visit_children(attachment, attach_catch_up);
}

/* A child may fork again before its turn comes. */
static void detach_children(struct attachment *attachment)
{
	for (int sweeps = 0; sweeps < MAX_SWEEPS && visit_children(attachment, attach_end);
	     sweeps++)
		;
}

/* The timed function that holds @pc, or NEST_NO_FUNCTION. */
static uint32_t function_at(uint64_t pc)
{
	struct catalog *catalog = &tracer.planner.catalog;

	array_for_each(file, &catalog->files)
		if (pc - (*file)->loaded_at < (*file)->size)
			return catalog_function_at(catalog,
			                           (*file)->position + pc - (*file)->loaded_at)
			               ?: NEST_NO_FUNCTION;
	return NEST_NO_FUNCTION;
}

static void declare_running(const struct attachment *attachment, struct unwinder *unwinder)
{
	for (size_t i = 0; i < attachment->sample_count; i++) {
		frame_array frames = unwind(unwinder, &attachment->samples[i]);
		running_calls calls = { 0 };

		for (size_t at = frames.count; at--;) {
			struct running_call call = { function_at(frames.items[at].pc),
				                     frames.items[at].sp };

			if (call.function != NEST_NO_FUNCTION && call.sp)
				array_push(&calls, call);
		}
		array_free(&frames);
		if (calls.count)
			tasks_add_running(&tracer.tasks, attachment->remote->pid,
			                  attachment->samples[i].tid, calls, attachment->start_ns);
	}
}

static bool start(struct attachment *attachment)
{
	uint64_t begun_ns = clock_ns(CLOCK_MONOTONIC);
	struct unwinder unwinder;
	int error;

	unwinder_open(&unwinder, attachment->remote);
	attachment->unwinder = &unwinder;
	tracer_start(&tracer);
	error = errand_run(attach_start, answer, attachment);
	if (error)
		explain(attachment->remote, error);
	else
		declare_running(attachment, &unwinder);
	tracer.arena.map.header->status.patch_ns += attachment->start_ns - begun_ns;
	unwinder_close(&unwinder);
	return !error;
}

static int follow(struct attachment *attachment, uint64_t duration_ns)
{
	const struct remote *remote = attachment->remote;
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
	enum trace_ending ending;
	int error = -ESRCH;

	if (duration_ns == NO_DURATION && !tracer.settings->viewer && isatty(STDERR_FILENO))
		print_notice("recording process %d; %sCtrl-C ends the recording", remote->pid,
		             tracer.settings->ring ? "Enter takes a snapshot and " : "");
	selection_warn_of_watches(&tracer.settings->selection);
	while (!interrupted && !tracer_is_done(&tracer) && remote_is_there(remote) &&
	       clock_ns(CLOCK_MONOTONIC) - start_ns < duration_ns) {
		tracer_round(&tracer);
		patch_late_modules(attachment);
	}
	if (remote_is_there(remote))
		error = visit(attachment, attach_end);
	detach_children(attachment);
	if (error == -ESRCH) {
		print_notice("process %d %s", remote->pid, remote_fate(remote) ?: "is ending");
	} else if (error) {
		borrow_explain(remote, error, "detach from");
		print_notice("the process will turn its tracing off by itself");
	}
	ending = error == -ESRCH ? TRACE_ENDING_UNKNOWN : TRACE_ENDING_DETACH;
	return tracer_finish(&tracer, ending, 0) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int record_remote(struct record_settings *settings, struct attachment *attachment)
{
	struct session_config config;

	if (!tracer_configure(settings, &config) ||
	    !room_fit_arena(attachment->remote, &config, settings->buffer) ||
	    !tracer_open(&tracer, settings))
		return EXIT_FAILURE;
	attachment->arena_size = session_size(&config);
	arena_boot_ns = clock_ns(CLOCK_BOOTTIME);
	catch_signals();
	if (open_arena(attachment, &config) && start(attachment))
		return follow(attachment, settings->duration_ns);
	tracer_cancel(&tracer);
	return EXIT_FAILURE;
}

/* With nothing else to record, it is all of the executable. */
static bool can_be_recorded(const struct remote *remote, struct record_settings *settings)
{
	string_array *patterns = &settings->selection.patch.patterns;
	bool is_bare = !settings->libcalls && !patterns->count && !process_has_sites(remote);

	if (is_bare)
		array_push(patterns, "*");
	return process_can_be_recorded(remote, is_bare, settings->force);
}

int record_process(struct record_settings *settings)
{
	struct attachment *attachment = errand_memory(sizeof(*attachment));
	char *library = room_choose_runtime(settings->pid);
	int status = EXIT_FAILURE;
	struct remote remote;

	attachment->remote = &remote;
	attachment->library = library;
	if (remote_open(&remote, settings->pid) && can_be_recorded(&remote, settings))
		status = record_remote(settings, attachment);
	remote_close(&remote);
	free(library);
	errand_memory_free(attachment, sizeof(*attachment));
	return status;
}
