/* Perfetto's protobuf: track events on one packet sequence, with the functions' names interned. */
#include "cli/views/export/proto.h"
#include "cli/views/export/timeline.h"

#define SEQUENCE 1

/* Field numbers, by message. */
enum {
	TRACE_PACKET = 1,

	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_TRACK_DESCRIPTOR = 60,

	INTERNED_EVENT_NAMES = 2,
	EVENT_NAME_IID = 1,
	EVENT_NAME_NAME = 2,

	TRACK_UUID = 1,
	TRACK_NAME = 2,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	TRACK_PARENT_UUID = 5,

	PROCESS_PID = 1,
	PROCESS_CMDLINE = 2,
	PROCESS_NAME = 6,

	THREAD_PID = 1,
	THREAD_TID = 2,
	THREAD_NAME = 5,

	SLICE_ANNOTATIONS = 4,
	SLICE_TYPE = 9,
	SLICE_NAME_IID = 10,
	SLICE_TRACK_UUID = 11,
	SLICE_CATEGORIES = 22,
	SLICE_NAME = 23,

	ANNOTATION_BOOL = 2,
	ANNOTATION_UINT = 3,
	ANNOTATION_INT = 4,
	ANNOTATION_DOUBLE = 5,
	ANNOTATION_STRING = 6,
	ANNOTATION_POINTER = 7,
	ANNOTATION_NAME = 10,
};

enum {
	SEQUENCE_STATE_CLEARED = 1,
	SEQUENCE_NEEDS_STATE = 2,
};

struct perfetto {
	struct out *out;
	proto_buffer buffer;
	ARRAY(bool) interned; /* by function index, which is one less than the name's id */
};

static size_t begin_packet(struct perfetto *perfetto)
{
	size_t packet = proto_begin(&perfetto->buffer, TRACE_PACKET);

	proto_number(&perfetto->buffer, PACKET_SEQUENCE_ID, SEQUENCE);
	return packet;
}

static void end_packet(struct perfetto *perfetto, size_t packet)
{
	proto_end(&perfetto->buffer, packet);
	out_bytes(perfetto->out, perfetto->buffer.items, perfetto->buffer.count);
	perfetto->buffer.count = 0;
}

static void write_process(void *context, uint64_t id, const struct trace_process *process)
{
	struct perfetto *perfetto = context;
	proto_buffer *buffer = &perfetto->buffer;
	size_t packet = begin_packet(perfetto);
	size_t descriptor = proto_begin(buffer, PACKET_TRACK_DESCRIPTOR), inner;

	proto_number(buffer, TRACK_UUID, id);
	inner = proto_begin(buffer, TRACK_PROCESS);
	proto_number(buffer, PROCESS_PID, process->pid);
	if (*process->name)
		proto_text(buffer, PROCESS_NAME, process->name);
	if (*process->command)
		proto_text(buffer, PROCESS_CMDLINE, process->command);
	proto_end(buffer, inner);
	proto_end(buffer, descriptor);
	end_packet(perfetto, packet);
}

static void write_track(void *context, const struct timeline_track *track, const char *name)
{
	struct perfetto *perfetto = context;
	proto_buffer *buffer = &perfetto->buffer;
	size_t packet = begin_packet(perfetto);
	size_t descriptor = proto_begin(buffer, PACKET_TRACK_DESCRIPTOR);

	proto_number(buffer, TRACK_UUID, track->id);
	if (track->own) {
		size_t inner = proto_begin(buffer, TRACK_THREAD);

		proto_number(buffer, THREAD_PID, track->thread->process->pid);
		proto_number(buffer, THREAD_TID, track->thread->tid);
		if (*name)
			proto_text(buffer, THREAD_NAME, name);
		proto_end(buffer, inner);
	} else {
		proto_number(buffer, TRACK_PARENT_UUID, track->parent);
		proto_text(buffer, TRACK_NAME, name);
	}
	proto_end(buffer, descriptor);
	end_packet(perfetto, packet);
}

static void intern(struct perfetto *perfetto, const struct trace_function *function)
{
	bool *interned = array_at(&perfetto->interned, function->index);
	proto_buffer *buffer = &perfetto->buffer;
	size_t data, name;

	proto_number(buffer, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_STATE);
	if (*interned)
		return;
	*interned = true;
	data = proto_begin(buffer, PACKET_INTERNED_DATA);
	name = proto_begin(buffer, INTERNED_EVENT_NAMES);
	proto_number(buffer, EVENT_NAME_IID, function->index + 1);
	proto_text(buffer, EVENT_NAME_NAME, function->name);
	proto_end(buffer, name);
	proto_end(buffer, data);
}

static void annotate(proto_buffer *buffer, const struct trace_value *value)
{
	static const uint32_t integer_fields[] = {
		[TRACE_TYPE_UNSIGNED] = ANNOTATION_UINT,
		[TRACE_TYPE_SIGNED] = ANNOTATION_INT,
		[TRACE_TYPE_POINTER] = ANNOTATION_POINTER,
		[TRACE_TYPE_BOOL] = ANNOTATION_BOOL,
	};
	size_t annotation = proto_begin(buffer, SLICE_ANNOTATIONS);

	proto_text(buffer, ANNOTATION_NAME, value->name);
	if (value->type == TRACE_TYPE_STRING)
		proto_text(buffer, ANNOTATION_STRING, value->text);
	else if (value->type == TRACE_TYPE_FLOAT)
		proto_double(buffer, ANNOTATION_DOUBLE, value->f);
	else
		proto_number(buffer, integer_fields[value->type], value->u);
	proto_end(buffer, annotation);
}

static void write_point(void *context, const struct timeline_point *point)
{
	static const uint8_t types[] = {
		[TIMELINE_BEGIN] = 1, [TIMELINE_END] = 2, [TIMELINE_INSTANT] = 3
	};
	struct perfetto *perfetto = context;
	proto_buffer *buffer = &perfetto->buffer;
	size_t packet = begin_packet(perfetto), event;

	proto_number(buffer, PACKET_TIMESTAMP, point->ns);
	if (point->function)
		intern(perfetto, point->function);
	event = proto_begin(buffer, PACKET_TRACK_EVENT);
	proto_number(buffer, SLICE_TYPE, types[point->phase]);
	proto_number(buffer, SLICE_TRACK_UUID, point->track->id);
	if (point->function)
		proto_number(buffer, SLICE_NAME_IID, point->function->index + 1);
	else if (point->name)
		proto_text(buffer, SLICE_NAME, point->name);
	if (point->category)
		proto_text(buffer, SLICE_CATEGORIES, point->category);
	for (size_t i = 0; i < point->count; i++)
		annotate(buffer, &point->values[i]);
	proto_end(buffer, event);
	end_packet(perfetto, packet);
}

int export_perfetto(struct export_job *job)
{
	static const struct timeline_format format = {
		.process = write_process,
		.track = write_track,
		.point = write_point,
		.most_slices = 5000000,
	};
	struct perfetto perfetto = { .out = job->out };
	size_t packet = begin_packet(&perfetto);
	int failed;

	proto_number(&perfetto.buffer, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
	end_packet(&perfetto, packet);
	failed = timeline_write(job, &format, &perfetto);
	array_free(&perfetto.buffer);
	array_free(&perfetto.interned);
	return failed;
}
