#include "cli/session/summary.h"

#include "cli/base/units.h"
#include "cli/session/inlined.h"
#include "cli/toolchain/diagnosis.h"

static void summarise_plans(struct pipeline *pipeline, const struct planner *planner)
{
	if (planner->selection->values.book.full)
		pipeline_missing(
			pipeline,
			"some functions are without their values: the room for their recipes is used up\nChoose fewer with -A and -R.");
	array_for_each(each, &planner->catalog.files) {
		const struct code_file *file = *each;
		const char *option = file->binary && file->count && !file->exports && !file->entries
		                             ? binary_untimed_by_option(file->binary)
		                             : NULL;

		if (option)
			pipeline_missing(
				pipeline,
				"most calls in %s are counted but not timed, since %s reads the return address\nBuild it without that option.",
				file->path, option);
	}
}

static void explain_no_sites(struct pipeline *pipeline, const struct record_settings *settings)
{
	char *cause = settings->program ? diagnose_untraced(settings->program) : NULL;
	bool joined = pipeline->options.map->header->status.processes;

	if (cause)
		pipeline_missing(pipeline, "the trace is empty: %s", cause);
	else if (settings->program && !joined)
		pipeline_missing(
			pipeline,
			"the trace is empty: the program could not load the runtime or reach the shared memory\n`latent check` may tell more.");
	else if (settings->program && !selection_may_reach(&settings->selection) &&
	         can_move_entries(settings->program))
		pipeline_missing(pipeline,
		                 "the trace is empty: %s has no sites\n"
		                 "%s it as it is: latent record -P '*' -- %s",
		                 settings->program,
		                 is_written_in_rust(settings->program)
		                         ? "Record"
		                         : "Build it with `latent cc`, or record",
		                 settings->command);
	else
		pipeline_missing(pipeline, "the trace is empty: no function with a site was found");
	free(cause);
	if (joined && !settings->libcalls && pipeline->options.warn)
		print_notice("--libcalls records its calls into libraries, without rebuilding it");
}

/* Whether the patterns had their chance. One may have named a module that was never loaded. */
static bool was_searched(const struct pipeline *pipeline, const struct planner *planner,
                         const struct record_settings *settings)
{
	bool joined = settings->pid || pipeline->options.map->header->status.processes;
	bool names_module = selection_reach(planner->selection, &(struct reaching){ 0 }, NULL);

	return planner->catalog.files.count || plain_was_searched(&planner->plain) ||
	       (joined && names_module && !planner->plain.files.count);
}

static void explain_emptiness(struct pipeline *pipeline, const struct planner *planner,
                              const struct record_settings *settings)
{
	const struct catalog *catalog = &planner->catalog;
	const struct nest_options *filters = &pipeline->options.nest;
	bool is_emptied = pipeline->threads && trace_writer_is_empty(pipeline->writer);

	if (settings->locks && !catalog->wanted &&
	    (settings->pid || pipeline->options.map->header->status.processes))
		return; /* its locks are all that was asked for */
	if (is_emptied && settings->selection.values.conditions.count)
		pipeline_missing(pipeline,
		                 "the trace is empty: --when left no call\n"
		                 "Record its expression with --value, to see what the calls have.");
	else if (is_emptied && (filters->only_under || filters->not_under))
		pipeline_missing(pipeline, "the trace is empty: -F and -N left no call\n"
		                           "Record without them: every reader takes them too.");
	else if (pipeline->threads && (catalog->wanted || catalog->tracepoints.count))
		return; /* without those, its threads have only forked */
	else if (catalog->tracepoints.count && !catalog->wanted)
		pipeline_missing(pipeline,
		                 "the trace is empty: none of the chosen tracepoints fired");
	else if (probes_were_left_alone(&planner->probes) && !catalog->wanted)
		pipeline_missing(pipeline, "the trace is empty: the chosen probes are left alone");
	else if (planner->saw_tracepoints && !catalog->files.count)
		pipeline_missing(
			pipeline,
			"the trace is empty: no function has a site, and no tracepoint was chosen\nRecord the tracepoints with -T '*', or build with `latent cc`.");
	else if (!was_searched(pipeline, planner, settings))
		explain_no_sites(pipeline, settings);
	else if (!catalog->wanted)
		pipeline_missing(pipeline,
		                 "the trace is empty: -P and -U left no function to record");
	else
		pipeline_missing(pipeline,
		                 "the trace is empty: none of the chosen functions was called");
}

static void warn_of_choices(const struct pipeline *pipeline, struct planner *planner,
                            const struct record_settings *settings)
{
	char *advice = plain_advice(&planner->plain);
	size_t dropped = 0;

	array_for_each(note, &planner->catalog.notes)
		dropped += (*note)->kind == TRACE_NOTE_DROPPED;
	if (dropped && !settings->viewer)
		print_notice(
			"functions dropped to keep within --max-overhead: %s; `latent info` lists them",
			format_count(dropped).text);
	if (was_searched(pipeline, planner, settings))
		selection_warn(planner->selection, advice);
	inlined_tell(planner);
	pattern_set_warn(&planner->selection->tracepoints, "-T", "tracepoint's provider:name", "");
	free(advice);
}

void summarise(struct pipeline *pipeline, struct planner *planner,
               const struct record_settings *settings)
{
	planner_lock(planner);
	pipeline_tell_missing(pipeline);
	summarise_plans(pipeline, planner);
	libcalls_summarise(&planner->libcalls, pipeline);
	plain_summarise(&planner->plain, pipeline);
	probes_summarise(&planner->probes, pipeline);
	if (pipeline->options.warn)
		warn_of_choices(pipeline, planner, settings);
	explain_emptiness(pipeline, planner, settings);
	planner_unlock(planner);
}
