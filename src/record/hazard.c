#include "record/hazard.h"

#include "base/env.h"
#include "base/string.h"
#include "common/glob.h"
#include "edge/unwinder.h"
#include "module/dynamic.h"
#include "module/module.h"
#include "record/recorder.h"

static struct findings {
	uint32_t newest; /* the id of the last module that was looked at */
	bool leak_checker, suppressions, found;
} findings;

static bool options_have(const char *glob)
{
	return glob_match(glob, env_get("ASAN_OPTIONS") ?: "") ||
	       glob_match(glob, env_get("LSAN_OPTIONS") ?: "");
}

/* The sanitizer calls these functions before anything is set up, so they only return a string. */
static bool default_matches(const struct module *module, const char *function, const char *glob)
{
	const char *(*get)(void) = (const char *(*)(void))module_function(module, function);

	return get && glob_match(glob, get() ?: "");
}

/*
 * A leak checker walks frame pointers unless it is told otherwise, and so finds thunks in place of
 * the callers that its suppressions name. The program would fail as it exits.
 */
static bool misleads_leak_checker(const struct module *module)
{
	findings.leak_checker |= module_function(module, "__lsan_do_leak_check") != NULL;
	findings.suppressions |=
		default_matches(module, "__lsan_default_suppressions", "?*") ||
		default_matches(module, "__lsan_default_options", "*suppressions=*") ||
		default_matches(module, "__asan_default_options", "*suppressions=*");
	return findings.leak_checker && !options_have("*fast_unwind_on_malloc=[0fn]*") &&
	       (findings.suppressions || options_have("*suppressions=*"));
}

/*
 * A program may answer dl_iterate_phdr() from a copy of the list that is older than this library.
 * Then our own list lacks it, and an unwinder that asks the same function cannot find the thunks.
 */
static bool hides_runtime(const struct module *module)
{
	return !module_at((uintptr_t)&findings) && module_function(module, "dl_iterate_phdr");
}

static void tell(enum session_hazard hazard, const struct module *module)
{
	struct session_status *status = recorder_status();

	string_copy(status->hazard_module, sizeof(status->hazard_module), module_name(module));
	status->hazard = hazard;
	findings.found = true;
}

bool hazard_found(void)
{
	for_each_module_after(module, findings.newest) {
		if (findings.found)
			break;
		findings.newest = module->id;
		if (unwinder_is_hidden_in(module))
			tell(HAZARD_UNWINDER, module);
		else if (hides_runtime(module))
			tell(HAZARD_OWN_LIST, module);
		else if (misleads_leak_checker(module))
			tell(HAZARD_LEAK_CHECKER, module);
	}
	return findings.found;
}

void hazard_reset(void)
{
	findings = (struct findings){ 0 };
}
