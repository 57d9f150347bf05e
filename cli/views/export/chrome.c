/*
 * Chrome's trace event JSON.
 *
 * Calls are begin and end events rather than complete ones: those would come callee first, and
 * viewers cannot tell which of two with the same times is the caller.
 */
#include <inttypes.h>
#include <math.h>

#include "cli/views/export/timeline.h"

/* The format has only threads, so other tracks get numbers above any that Linux hands out. */
#define FIRST_SPARE_TID 10000000

struct chrome {
	struct out *out;
	bool started;
};

static void begin_event(struct chrome *chrome, char phase, uint32_t pid)
{
	out_string(chrome->out, chrome->started ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
	out_char(chrome->out, phase);
	out_string(chrome->out, "\",\"pid\":");
	out_u64(chrome->out, pid);
	chrome->started = true;
}

static void begin_track_event(struct chrome *chrome, char phase, const struct timeline_track *track)
{
	begin_event(chrome, phase, track->thread->process->pid);
	out_string(chrome->out, ",\"tid\":");
	out_u64(chrome->out, track->own ? track->thread->tid : FIRST_SPARE_TID + track->id);
}

static void end_naming(struct out *out, const char *what, const char *name)
{
	out_printf(out, ",\"name\":\"%s\",\"args\":{\"name\":", what);
	out_json(out, name);
	out_string(out, "}}");
}

static void write_process(void *context, uint64_t id, const struct trace_process *process)
{
	struct chrome *chrome = context;

	(void)id;
	if (!*process->name)
		return;
	begin_event(chrome, 'M', process->pid);
	end_naming(chrome->out, "process_name", process->name);
}

static void write_track(void *context, const struct timeline_track *track, const char *name)
{
	struct chrome *chrome = context;

	if (!*name)
		return;
	begin_track_event(chrome, 'M', track);
	end_naming(chrome->out, "thread_name", name);
}

static void write_value(struct out *out, const struct trace_value *value)
{
	switch (value->type) {
	case TRACE_TYPE_STRING:
		out_json(out, value->text);
		break;
	case TRACE_TYPE_FLOAT:
		out_printf(out, isfinite(value->f) ? "%.17g" : "\"%g\"", value->f);
		break;
	case TRACE_TYPE_POINTER:
		out_printf(out, "\"0x%" PRIx64 "\"", value->u);
		break;
	case TRACE_TYPE_BOOL:
		out_string(out, value->u ? "true" : "false");
		break;
	case TRACE_TYPE_SIGNED:
		out_printf(out, "%" PRId64, value->i);
		break;
	default:
		out_u64(out, value->u);
	}
}

static void write_microseconds(struct out *out, uint64_t ns)
{
	out_u64(out, ns / 1000);
	out_char(out, '.');
	for (unsigned int place = 100; place; place /= 10)
		out_char(out, (char)('0' + ns / place % 10));
}

static void write_point(void *context, const struct timeline_point *point)
{
	static const char phases[] = {
		[TIMELINE_BEGIN] = 'B', [TIMELINE_END] = 'E', [TIMELINE_INSTANT] = 'i'
	};
	struct chrome *chrome = context;
	struct out *out = chrome->out;

	begin_track_event(chrome, phases[point->phase], point->track);
	out_string(out, ",\"ts\":");
	write_microseconds(out, point->ns);
	if (point->name) {
		out_string(out, ",\"name\":");
		out_json(out, point->name);
	}
	if (point->category)
		out_printf(out, ",\"cat\":\"%s\"", point->category);
	if (point->phase == TIMELINE_INSTANT)
		out_string(out, ",\"s\":\"t\"");
	for (size_t i = 0; i < point->count; i++) {
		out_string(out, i ? "," : ",\"args\":{");
		out_json(out, point->values[i].name);
		out_char(out, ':');
		write_value(out, &point->values[i]);
	}
	out_string(out, point->count ? "}}" : "}");
}

int export_chrome(struct export_job *job)
{
	static const struct timeline_format format = {
		.process = write_process,
		.track = write_track,
		.point = write_point,
		.most_slices = 2000000,
	};
	struct chrome chrome = { .out = job->out };
	int failed;

	out_string(job->out, "{\"traceEvents\":[");
	failed = timeline_write(job, &format, &chrome);
	out_string(job->out, "\n],\"displayTimeUnit\":\"ns\"}\n");
	return failed;
}
