#include "cli/session/settings.h"

#include "cli/base/message.h"
#include "cli/toolchain/process.h"

#define ATTACHED_OVERHEAD 5

void settings_settle(struct record_settings *settings, bool attaches)
{
	if (settings->duration_ns != NO_DURATION && !attaches)
		die_usage("--duration goes with -p; a command is followed to its end");
	if (settings->tree && !attaches)
		die_usage("--tree goes with -p; the descendants of a command are always recorded");
	if (!settings->duration_ns)
		die_usage("--duration 0 would record nothing");
	if (settings->max_overhead == 0)
		die_usage("--max-overhead 0 would drop every function; `off` lifts the limit");
	if (settings->max_overhead == OVERHEAD_NOT_GIVEN)
		settings->max_overhead = attaches ? ATTACHED_OVERHEAD : PERCENT_OFF;
	if (settings->on_full == ON_FULL_USUAL)
		settings->on_full = attaches ? ON_FULL_DROP : ON_FULL_WAIT;
}

/* A mistyped member is better found before the program is touched. */
void settings_check_expressions(struct record_settings *settings, const char *command)
{
	struct values *values = &settings->selection.values;
	char *path;

	if (!values->expressions.count && !values->conditions.count)
		return;
	path = command ? process_find(command) : xasprintf("/proc/%d/exe", settings->pid);
	if (path)
		values_check(values, path);
	free(path);
}
