#include <string.h>

#include "abi/borrow.h"
#include "cli/attach/borrow.h"
#include "cli/attach/errand.h"
#include "cli/attach/obstacle.h"
#include "cli/attach/sandbox.h"
#include "cli/attach/slack.h"
#include "cli/base/command.h"

struct set_settings {
	int pid;
	bool force;
};

struct key_change {
	struct remote remote;
	const char *pattern;
	bool on, force;
};

extern const struct command cmd_set;

static int set_keys(struct remote *remote, void *data)
{
	const struct key_change *change = data;
	struct remote_call call = { .function = (uintptr_t)remote->control.try_set_keys,
		                    .text = change->pattern,
		                    .arguments[1] = change->on };

	return remote->control_address ? borrow_any(remote, &call) : -ESRCH;
}

/* A runtime of another release may lack this command's code for borrowed threads. */
static int run_errand(void *data)
{
	return slack_run(&((struct key_change *)data)->remote, set_keys, data);
}

static bool apply(struct key_change *change)
{
	const struct remote *remote = &change->remote;
	char *obstacle = obstacle_find(remote->view);
	int result;

	if (obstacle)
		die("%s", obstacle);
	if (!remote->control_address || !remote->control.borrow_entry)
		die("process %d does not use liblatent, so it has no static keys", remote->pid);
	obstacle = change->force ? NULL : sandbox_obstacle(remote, SYSCALL_ALWAYS);
	if (obstacle)
		die("%s", obstacle);
	result = errand_run(run_errand, NULL, change);
	if (result == -ENOENT)
		print_error("'%s' matches no key in process %d\n`latent list -p %d` shows them.",
		            change->pattern, remote->pid, remote->pid);
	else if (result < 0)
		borrow_explain(remote, result, "set keys in");
	return result >= 0;
}

static int run(int argc, char **argv)
{
	struct set_settings settings = { 0 };
	struct key_change change;
	bool done;

	if (command_parse(&cmd_set, &settings, argc, argv) != 2 || !settings.pid)
		die_usage(
			"give a process, a pattern and a state, as in: latent set -p 1234 verbose on");
	if (strcmp(argv[1], "on") != 0 && strcmp(argv[1], "off") != 0)
		die_usage("a key is set on or off, not '%s'", argv[1]);
	if (strlen(argv[0]) >= BORROW_TEXT_SIZE)
		die_usage("the pattern is longer than %d bytes", BORROW_TEXT_SIZE - 1);
	change.force = settings.force;
	change.pattern = argv[0];
	change.on = !strcmp(argv[1], "on");
	done = remote_open(&change.remote, settings.pid) && apply(&change);
	remote_close(&change.remote);
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

static const struct option_spec options[] = {
	{ 'p', "pid", "PID", "the process",
	  OPTION_CUSTOM(struct set_settings, pid, option_set_pid) },
	{ 0, "force", NULL, "go on although latent cannot show that it is safe",
	  OPTION_FLAG(struct set_settings, force) },
	{ 0 },
};

const struct command cmd_set = {
	.name = "set",
	.section = COMMAND_RECORD,
	.summary = "flip static keys in a running process",
	.usage = "-p PID PATTERN on|off",
	.description = "Turns every static key whose name matches PATTERN on or off, in one batch. "
		       "A key that the program holds references to stays on until it drops them.",
	.groups = (const struct option_group[]){ { "Options", options, 0 }, { 0 } },
	.examples =
		(const struct command_example[]){
			{ "latent set -p 1234 'debug_*' on", "turn a family of keys on" },
			{ 0 },
		},
	.run = run,
};
