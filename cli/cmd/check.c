#include <unistd.h>

#include "cli/attach/process.h"
#include "cli/base/command.h"
#include "cli/base/out.h"
#include "cli/session/host.h"
#include "cli/toolchain/diagnosis.h"

#define LABEL_WIDTH 9

struct check_settings {
	int pid;
};

extern const struct command cmd_check;

static void print_finding(struct out *out, const struct finding *finding)
{
	static const char *const labels[] = { "ok", "note", "warning", "error" };

	out_left(out, labels[finding->severity], LABEL_WIDTH);
	out_text(out, finding->text);
	out_char(out, '\n');
	if (finding->fix) {
		out_spaces(out, LABEL_WIDTH);
		out_printf(out, "%s\n", finding->fix);
	}
}

static int print_diagnosis(const struct diagnosis *diagnosis, const char *subject)
{
	bool traceable = diagnosis_worst(diagnosis) < FINDING_ERROR;
	struct out *out = out_stdout();

	array_for_each(finding, &diagnosis->findings)
		print_finding(out, finding);
	out_text(out, subject);
	out_string(out, traceable ? " can be traced.\n" : " cannot be traced.\n");
	out_close(out);
	return traceable ? EXIT_SUCCESS : EXIT_FAILURE;
}

static char *check_file(struct diagnosis *diagnosis, const char *operand)
{
	char *path = inspect_operand(operand);

	if (access(path, R_OK))
		die("cannot read %s: %m", path);
	diagnose_file(diagnosis, path);
	diagnose_host(diagnosis);
	return path;
}

static char *check_process(struct diagnosis *diagnosis, int pid)
{
	struct remote remote;

	if (!remote_open(&remote, pid))
		exit(EXIT_FAILURE);
	diagnose_process(diagnosis, &remote);
	remote_close(&remote);
	return xasprintf("Process %d", pid);
}

static int run(int argc, char **argv)
{
	struct check_settings settings = { 0 };
	int operands = command_parse(&cmd_check, &settings, argc, argv), status;
	struct diagnosis diagnosis = { 0 };
	char *subject;

	if (operands != !settings.pid)
		die_usage("name one executable or library, or a process with -p");
	subject = settings.pid ? check_process(&diagnosis, settings.pid)
	                       : check_file(&diagnosis, argv[0]);
	status = print_diagnosis(&diagnosis, subject);
	diagnosis_free(&diagnosis);
	free(subject);
	return status;
}

static const struct option_spec options[] = {
	{ 'p', "pid", "PID", "examine a running process",
	  OPTION_CUSTOM(struct check_settings, pid, option_set_pid) },
	{ 0 },
};

const struct command cmd_check = {
	.name = "check",
	.section = COMMAND_BUILD,
	.summary = "say whether a program can be traced, what it lacks and the fix",
	.usage = "FILE\n-p PID",
	.groups = (const struct option_group[]){ { "Options", options, 0 }, { 0 } },
	.description = "Examines an executable or a shared library, and the libraries that it "
		       "needs, without running anything. Exits with 1 if it cannot be traced.",
	.examples =
		(const struct command_example[]){
			{ "latent check ./prog",
	                  "find functions that the build left without a site" },
			{ 0 },
		},
	.run = run,
};
