/* Recording processes that are already running: which of them, and for how long. */
#include "cli/session/attach.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/attach/choose.h"
#include "cli/attach/errand.h"
#include "cli/attach/family.h"
#include "cli/attach/process.h"
#include "cli/attach/room.h"
#include "cli/base/terminal.h"
#include "cli/session/deadline.h"
#include "cli/session/early_waits.h"
#include "cli/session/visit.h"

#define MAX_SWEEPS 100
#define MAX_NOTES 64
#define MAX_WARNINGS 3
#define LOOK_NS (20 * NSEC_PER_MSEC) /* between two looks at the family, at least */
#define LOOK_SHARE 200               /* they take at most one part in this of the time */
#define HINT_NS (2 * NSEC_PER_SEC)
/* For patching, after an interruption. A process may load libraries faster than they are patched.
 */
#define GRACE_NS (2 * NSEC_PER_SEC)
#define LEAST_PATIENCE_NS (2 * NSEC_PER_SEC)

static struct tracer tracer;
static struct family family;
static struct visitor *volatile visitor;
static volatile sig_atomic_t interrupted;

/* By CLOCK_BOOTTIME, as the births of processes are. */
static uint64_t began_ns, last_attach_ns;

static void on_signal(int number)
{
	if (number == SIGUSR1)
		tracer.snapshots.wanted = true;
	else
		interrupted |= number != SIGCHLD;
	if (interrupted && visitor && !visitor->attachment.cancel_ns)
		visitor->attachment.cancel_ns = clock_ns(CLOCK_MONOTONIC) + GRACE_NS;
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

const char *option_add_pids(const struct option_spec *option, void *field, const char *text)
{
	struct record_settings *settings = container_of(field, struct record_settings, pids);
	char *copy = xstrdup(text), *rest = copy, *word;
	size_t before = settings->pids.count;
	bool good = true;

	while (good && (word = strsep(&rest, ", \t\n"))) {
		int pid = 0;

		good = !*word || !option_set_pid(option, &pid, word);
		if (pid)
			array_push(&settings->pids, pid);
	}
	free(copy);
	if (!good || settings->pids.count == before)
		return "process ids, separated by commas";
	settings->pid = settings->pids.items[0];
	return NULL;
}

static void tell_lost(int pid, bool has_ended)
{
	print_notice("process %d has ended%s", pid,
	             has_ended ? "" : " its program and started another");
}

/* Frees the @reason, whose second line is advice. */
static void leave_out(struct family_member *member, char *reason)
{
	static size_t count;

	member->state = MEMBER_LEFT_OUT;
	if (++count <= MAX_WARNINGS)
		print_warning("a descendant is not recorded: %s", reason);
	*strchrnul(reason, '\n') = 0;
	planner_lock(&tracer.planner);
	if (count <= MAX_NOTES)
		catalog_note(&tracer.planner.catalog,
		             (struct trace_note_def){ TRACE_NOTE_UNTRACED, (uint32_t)member->pid, 0,
		                                      reason });
	planner_unlock(&tracer.planner);
	free(reason);
}

static unsigned syscalls_needed(void)
{
	bool shares = family.tree || family.members.count > 1;

	return SYSCALL_ALWAYS | SYSCALL_ATTACH | SYSCALL_VALUES | (shares ? SYSCALL_JOIN : 0);
}

/* In a process that was named and has nothing else to record, that is all of the executable. */
static char *find_refusal(const struct remote *remote, bool named)
{
	struct record_settings *settings = tracer.settings;
	string_array *patterns = &settings->selection.patch.patterns;
	bool is_bare = !settings->libcalls && !settings->locks && !process_has_sites(remote);

	if (is_bare && !named && !selection_may_reach(&settings->selection) &&
	    !settings->selection.tracepoints.patterns.count)
		return xasprintf(
			"process %d has no function with a site\nAdd -P '*' to record it all the same.",
			remote->pid);
	is_bare &= !patterns->count;
	if (is_bare && named)
		array_push(patterns, "*");
	return process_refusal(remote, is_bare, settings->force ? 0 : syscalls_needed());
}

/* The arena can shrink only until it has been made. */
static bool has_room(const struct remote *remote)
{
	struct session_config config = visitor->config;

	if (!room_fit_arena(remote, &config, visitor->started || tracer.settings->buffer))
		return false;
	if (visitor->started)
		return session_size(&config) == session_size(&visitor->config);
	visitor->config = config;
	visitor->attachment.arena_size = session_size(&config);
	return true;
}

static int attach(struct family_member *member, struct remote *remote)
{
	int error = visit_attach(visitor, remote);

	last_attach_ns = clock_ns(CLOCK_BOOTTIME);
	member->state = error ? MEMBER_LEFT_OUT : MEMBER_RECORDED;
	return error;
}

static void attach_descendant(struct family_member *member, struct remote *remote)
{
	char *refusal = find_refusal(remote, false);
	int error = 0;

	if (!refusal && !has_room(remote))
		refusal = xasprintf("process %d has too little memory to spare", member->pid);
	if (!refusal)
		error = attach(member, remote);
	if (error && remote_is_there(remote)) {
		visit_explain(remote, error);
		refusal = xasprintf("process %d could not be attached to", member->pid);
	}
	if (refusal && remote_is_there(remote))
		leave_out(member, refusal);
	else
		free(refusal);
}

/* A child that was forked during the recording is in it, unless its parent had yet to start. */
static void admit(struct family_member *member)
{
	bool inherited = process_maps_arena(member->pid, visitor->arena_inode);
	struct remote remote;

	member->state = inherited ? MEMBER_RECORDED : MEMBER_LEFT_OUT;
	if (inherited && member->born_ns > last_attach_ns)
		return;
	if (!remote_try_open(&remote, member->pid)) {
		if (!inherited && proc_state(member->pid) && proc_state(member->pid) != 'Z')
			leave_out(member,
			          xasprintf("process %d may not be accessed\nRun latent as root.",
			                    member->pid));
	} else if (inherited) {
		visit_start_child(visitor, &remote);
	} else {
		attach_descendant(member, &remote);
	}
	remote_close(&remote);
}

static bool should_stop(void)
{
	return interrupted || tracer_is_done(&tracer);
}

/* A process that cannot be borrowed must not hold up a recording that has a --duration. */
static void limit_patience(uint64_t ns)
{
	if (tracer.settings->duration_ns != NO_DURATION)
		choose_give_up_at(clock_ns(CLOCK_MONOTONIC) + ns);
}

/* A process that restricts itself puts its code back first, and needs no detach. */
static void note_leavers(void)
{
	if (!tracer.arena.map.header->untraced_count)
		return;
	array_for_each(member, &family.members)
		if (member->state == MEMBER_RECORDED &&
		    !process_maps_arena(member->pid, visitor->arena_inode))
			member->state = MEMBER_LEFT_OUT;
}

static bool has_subjects(void)
{
	array_for_each(member, &family.members)
		if (family.tree || member->state == MEMBER_RECORDED)
			return true;
	return false;
}

static void look_at_family(void)
{
	static uint64_t next_ns;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (now_ns < next_ns)
		return;
	next_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	family_update(&family, false);
	note_leavers();
	next_ns = now_ns + max(LOOK_NS, LOOK_SHARE * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - next_ns));
	array_for_each(member, &family.members) {
		if (member->state != MEMBER_NEW || should_stop())
			continue;
		if (!tracer.began_ns)
			limit_patience(max(tracer.settings->duration_ns, LEAST_PATIENCE_NS));
		admit(member);
	}
}

static bool is_member(int pid)
{
	array_for_each(member, &family.members)
		if (member->pid == pid && member->state == MEMBER_RECORDED)
			return true;
	return false;
}

/* Those that have the arena and are not known as members. Returns how many took the @step. */
static size_t visit_children(int (*step)(void *attachment))
{
	pid_array children = processes_with_arena(visitor->arena_inode, began_ns);
	size_t done = 0;

	array_for_each(pid, &children)
		done += !is_member(*pid) && !visit(visitor, *pid, step);
	array_free(&children);
	return done;
}

static size_t visit_members(int (*step)(void *attachment))
{
	size_t done = 0;

	array_for_each(member, &family.members)
		done += member->state == MEMBER_RECORDED &&
		        visit(visitor, member->pid, step) != -ESRCH;
	return done;
}

static void patch_late_modules(void)
{
	static uint32_t seen;
	const struct session_status *status = &tracer.arena.map.header->status;
	uint32_t late = status->late_modules;

	if (late == seen)
		return;
	seen = late;
	visit_members(attach_catch_up);
	if (status->processes > 1)
		visit_children(attach_catch_up);
}

/* Returns whether a member was there to the end. A child may fork again before its turn comes. */
static bool detach_all(void)
{
	bool any;

	family_update(&family, false);
	note_leavers();
	any = visit_members(attach_end);
	for (int sweeps = 0; sweeps < MAX_SWEEPS && visit_children(attach_end); sweeps++)
		;
	return any;
}

/* A master process mostly waits, while its workers do the work. */
static void hint_at_tree(void)
{
	static bool decided;
	int pid = tracer.settings->pid;

	if (!decided && !family.tree && !tracer.arena.map.header->status.processes &&
	    process_has_children(pid))
		print_notice("process %d has made no call that is recorded, but it has children\n"
		             "Add --tree to record them too.",
		             pid);
	decided = true;
}

static void run_rounds(uint64_t duration_ns)
{
	tracer_start_duration(&tracer);
	limit_patience(duration_ns);
	while (!should_stop() && has_subjects()) {
		tracer_round(&tracer);
		early_waits_watch(&tracer.tasks);
		patch_late_modules();
		look_at_family();
		if (clock_ns(CLOCK_MONOTONIC) - tracer.began_ns > HINT_NS)
			hint_at_tree();
	}
	choose_give_up_at(UINT64_MAX);
	deadline_cancel();
}

static int follow(uint64_t duration_ns)
{
	const struct record_settings *settings = tracer.settings;
	enum trace_ending ending;

	if (duration_ns == NO_DURATION && !settings->viewer && isatty(STDERR_FILENO))
		print_notice("recording process %d%s; %sCtrl-C ends the recording", settings->pid,
		             family.members.count > 1 ? " and others" : "",
		             settings->ring ? "Enter takes a snapshot and " : "");
	selection_warn_of_watches(&tracer.settings->selection);
	run_rounds(duration_ns);
	hint_at_tree();
	early_waits_finish(&tracer.tasks);
	ending = detach_all() ? TRACE_ENDING_DETACH : TRACE_ENDING_UNKNOWN;
	return tracer_finish(&tracer, ending, 0) ? EXIT_SUCCESS : EXIT_FAILURE;
}

typedef ARRAY(struct remote) remote_array;

/* Nothing is touched unless all that were named can be recorded. False after a message. */
static bool open_named(remote_array *remotes, const pid_array *pids)
{
	array_for_each(pid, pids) {
		size_t before = family.members.count;
		struct remote *remote = array_push(remotes, (struct remote){ 0 });

		if (!remote_open(remote, *pid))
			return false;
		family_add(&family, remote->pid);
		if (family.members.count == before && remote->pid != getpid()) {
			remote_close(remote);
			remotes->count--;
		}
	}
	array_for_each(remote, remotes) {
		char *refusal = find_refusal(remote, true);

		if (refusal)
			print_error("%s", refusal);
		free(refusal);
		if (refusal)
			return false;
	}
	return true;
}

static bool attach_named(remote_array *remotes)
{
	for (size_t i = 0; i < remotes->count && !interrupted; i++) {
		int error = attach(&family.members.items[i], &remotes->items[i]);

		if (error) {
			visit_explain(&remotes->items[i], error);
			return false;
		}
	}
	return visitor->started;
}

static int record_named(struct record_settings *settings, remote_array *remotes)
{
	if (!open_named(remotes, &settings->pids) || !tracer_configure(settings, &visitor->config))
		return EXIT_FAILURE;
	array_for_each(remote, remotes)
		if (!has_room(remote))
			return EXIT_FAILURE;
	if (!tracer_open(&tracer, settings))
		return EXIT_FAILURE;
	began_ns = clock_ns(CLOCK_BOOTTIME);
	catch_signals();
	if (!attach_named(remotes)) {
		if (visitor->started)
			detach_all();
		tracer_cancel(&tracer);
		return EXIT_FAILURE;
	}
	family_update(&family, true);
	look_at_family();
	return follow(settings->duration_ns);
}

int record_process(struct record_settings *settings)
{
	remote_array remotes = { 0 };
	struct visitor *ended;
	int status;

	tracer.settings = settings;
	family = (struct family){ .tree = settings->tree, .lost = tell_lost };
	visitor = errand_memory(sizeof(*visitor));
	visitor->tracer = &tracer;
	visitor->attachment.arena = -1;
	status = record_named(settings, &remotes);
	array_for_each(remote, &remotes)
		remote_close(remote);
	array_free(&remotes);
	family_free(&family);
	close(visitor->attachment.arena);
	/* A signal's handler may look at it. */
	ended = visitor;
	visitor = NULL;
	errand_memory_free(ended, sizeof(*ended));
	return status;
}

bool record_was_interrupted(void)
{
	return interrupted;
}
