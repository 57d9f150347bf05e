#include <unistd.h>

#include "cli/base/command.h"
#include "cli/base/out.h"
#include "cli/inspect/diagnosis.h"
#include "cli/inspect/inventory.h"

#define LABEL_WIDTH 9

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

static int run(int argc, char **argv)
{
	struct diagnosis diagnosis = { 0 };
	char *path;
	int status;

	if (command_parse(&cmd_check, NULL, argc, argv) != 1)
		die_usage("name one executable or library");
	path = inspect_operand(argv[0]);
	if (access(path, R_OK))
		die("cannot read %s: %m", path);
	diagnose_file(&diagnosis, path);
	status = print_diagnosis(&diagnosis, path);
	diagnosis_free(&diagnosis);
	free(path);
	return status;
}

const struct command cmd_check = {
	.name = "check",
	.section = COMMAND_BUILD,
	.summary = "say whether a program can be traced, what it lacks and the fix",
	.usage = "FILE",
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
