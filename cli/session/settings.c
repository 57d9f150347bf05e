#include "cli/session/settings.h"

#include "cli/base/message.h"

#define ATTACHED_OVERHEAD 5

void settings_settle(struct record_settings *settings)
{
	if (settings->duration_ns != NO_DURATION && !settings->pid)
		die_usage("--duration goes with -p; a command is followed to its end");
	if (settings->tree && !settings->pid)
		die_usage("--tree goes with -p; the descendants of a command are always recorded");
	if (!settings->duration_ns)
		die_usage("--duration 0 would record nothing");
	if (settings->max_overhead == 0)
		die_usage("--max-overhead 0 would drop every function; `off` lifts the limit");
	if (settings->max_overhead == OVERHEAD_NOT_GIVEN)
		settings->max_overhead = settings->pid ? ATTACHED_OVERHEAD : PERCENT_OFF;
	if (settings->on_full == ON_FULL_USUAL)
		settings->on_full = settings->pid ? ON_FULL_DROP : ON_FULL_WAIT;
}
