#include "cli/session/visit.h"

#include <sys/mman.h>

#include "cli/attach/borrow.h"
#include "cli/attach/errand.h"
#include "cli/attach/room.h"
#include "cli/attach/sandbox.h"
#include "cli/session/early_waits.h"

#define NOWHERE (UINT64_MAX / 2)

void visit_explain(const struct remote *remote, int error)
{
	if (!remote_is_there(remote))
		error = -ESRCH;
	if (error == -ESTALE)
		print_error(
			"process %d has restricted itself, or another `latent record` has come first\nTry again.",
			remote->pid);
	else if (error == -EBUSY)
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
			"One may be blocked in close() or on a disk. Try again later, or build it with `latent cc`.",
			remote->pid);
	else if (error == -ENOEXEC)
		print_error(
			"glibc refused to load liblatent.so into process %d\nThat takes a glibc as new as this command's, room for thread-local data, and the library's file or a mounted /proc. "
			"Or build it with `latent cc --link-runtime`.",
			remote->pid);
	else if (error == -ECANCELED)
		print_error("interrupted while patching process %d", remote->pid);
	else if (error == -EPIPE)
		print_error(
			"cannot share the recording's memory with process %d\nRecording several processes takes Linux 5.6, and in a container CAP_SYS_PTRACE.",
			remote->pid);
	else
		borrow_explain(remote, error, "attach to");
}

static struct tracer *tracer_of(void *attachment)
{
	return container_of(attachment, struct visitor, attachment)->tracer;
}

static void serve_request(const struct attachment *attachment, struct tracer *tracer)
{
	if (!tracer->arena.map.header->request)
		return;
	answers_finish(&tracer->answers);
	tracer_answer(tracer, attachment->remote->view);
}

/* No event is read: the calls that were running come first. */
static void answer(void *attachment)
{
	struct tracer *tracer = tracer_of(attachment);

	serve_request(attachment, tracer);
	arena_beat(&tracer->arena);
	arena_sleep(&tracer->arena, NSEC_PER_MSEC);
}

static void answer_and_drain(void *attachment)
{
	serve_request(attachment, tracer_of(attachment));
	tracer_round(tracer_of(attachment));
}

/* The timed function that holds @pc, or NEST_NO_FUNCTION. */
static uint32_t function_at(struct catalog *catalog, uint64_t pc)
{
	array_for_each(file, &catalog->files)
		if (pc - (*file)->loaded_at < (*file)->size)
			return catalog_function_at(catalog,
			                           (*file)->position + pc - (*file)->loaded_at)
			               ?: NEST_NO_FUNCTION;
	return NEST_NO_FUNCTION;
}

static void declare_running(const struct visitor *visitor, struct unwinder *unwinder)
{
	const struct attachment *attachment = &visitor->attachment;

	for (size_t i = 0; i < attachment->sample_count; i++) {
		frame_array frames = unwind(unwinder, &attachment->samples[i]);
		running_calls calls = { 0 };

		for (size_t at = frames.count; at--;) {
			struct running_call call = { function_at(&visitor->tracer->planner.catalog,
				                                 frames.items[at].pc),
				                     frames.items[at].sp };

			if (call.function != NEST_NO_FUNCTION && call.sp)
				array_push(&calls, call);
		}
		array_free(&frames);
		if (calls.count)
			tasks_add_running(&visitor->tracer->tasks, attachment->remote->pid,
			                  attachment->samples[i].tid, calls, attachment->start_ns);
	}
}

static int start_tracer(struct visitor *visitor)
{
	struct attachment *attachment = &visitor->attachment;
	struct tracer *tracer = visitor->tracer;
	void *memory = mmap(NULL, attachment->arena_size, PROT_READ | PROT_WRITE, MAP_SHARED,
	                    attachment->arena, 0);
	struct stat file;

	if (memory == MAP_FAILED || fstat(attachment->arena, &file))
		return -errno;
	visitor->arena_inode = file.st_ino;
	arena_adopt(&tracer->arena, memory, &visitor->config);
	attachment->cookie = tracer->arena.cookie;
	attachment->map = &tracer->arena.map;
	tracer_start(tracer);
	visitor->started = true;
	return 0;
}

/* Another program's files may have lain at the same addresses. */
static void forget_addresses(struct tracer *tracer)
{
	answers_finish(&tracer->answers);
	array_for_each(file, &tracer->planner.catalog.files)
		(*file)->loaded_at = NOWHERE;
}

static int prepare_and_start(void *attachment)
{
	return attach_prepare(attachment) ?: attach_start(attachment);
}

/* With @is_apart it patches first, while the rings of the other processes are being drained. */
static int let_events_flow(struct visitor *visitor, int (*start)(void *attachment), bool is_apart)
{
	struct attachment *attachment = &visitor->attachment;
	struct unwinder unwinder;
	int error;

	unwinder_open(&unwinder, attachment->remote);
	attachment->unwinder = &unwinder;
	error = is_apart ? errand_run(attach_prepare, answer_and_drain, attachment) : 0;
	if (!error)
		error = errand_run(start, answer, attachment);
	if (!error) {
		answers_finish(&visitor->tracer->answers);
		declare_running(visitor, &unwinder);
		if (visitor->config.locks)
			early_waits_find(&visitor->tracer->tasks, &visitor->tracer->planner.catalog,
			                 attachment);
	}
	unwinder_close(&unwinder);
	return error;
}

int visit_attach(struct visitor *visitor, struct remote *remote)
{
	struct attachment *attachment = &visitor->attachment;
	struct tracer *tracer = visitor->tracer;
	char *library = room_choose_runtime(remote->pid);
	bool is_first = !visitor->started;
	uint64_t begun_ns;
	int error;

	attachment->remote = remote;
	attachment->library = library;
	error = attach_open(attachment, answer_and_drain) ?: is_first ? start_tracer(visitor) : 0;
	free(library);
	if (error)
		return error;
	if (!remote->control_address)
		remote_refresh(remote);
	if (!is_first)
		switches_add(&tracer->tasks.switches, remote->pid);
	forget_addresses(tracer);
	begun_ns = clock_ns(CLOCK_MONOTONIC);
	error = let_events_flow(visitor, is_first ? prepare_and_start : attach_start, !is_first);
	if (!error)
		tracer->arena.map.header->status.patch_ns += attachment->start_ns - begun_ns;
	return error;
}

int visit_start_child(struct visitor *visitor, struct remote *remote)
{
	int error;

	visitor->attachment.remote = remote;
	error = let_events_flow(visitor, attach_start, false);
	return error == -EALREADY ? 0 : error;
}

/* The process may have installed a filter by now. */
static int visit_open(struct visitor *visitor, struct remote *remote, int (*step)(void *attachment))
{
	char *obstacle =
		visitor->tracer->settings->force ? NULL : sandbox_obstacle(remote, SYSCALL_ALWAYS);
	int error = -EPERM;

	visitor->attachment.remote = remote;
	if (!obstacle)
		error = errand_run(step, answer_and_drain, &visitor->attachment);
	free(obstacle);
	if (!remote_is_there(remote))
		return -ESRCH;
	if (error && step == attach_end) {
		borrow_explain(remote, error, "detach from");
		print_notice("the process will turn its tracing off by itself");
	}
	return error;
}

int visit(struct visitor *visitor, int pid, int (*step)(void *attachment))
{
	struct remote remote;
	int error = remote_try_open(&remote, pid) && remote.code.runtime
	                    ? visit_open(visitor, &remote, step)
	                    : -ESRCH;

	remote_close(&remote);
	return error;
}
