#include "trace/layout/layout.h"

#include "common/macros.h"

/* clang-format off */
#define NUMBER(type, member) { offsetof(struct type, member), sizeof(((struct type *)0)->member) }
#define TEXT(type, member) { offsetof(struct type, member), 0 }
#define SCHEMA(attributes) { attributes, ARRAY_SIZE(attributes) }
/* clang-format on */

/* These orders are the format. New attributes go at the end. */

static const struct trace_attribute run[] = {
	TEXT(trace_run, command),
	TEXT(trace_run, host),
	TEXT(trace_run, cpu),
	TEXT(trace_run, system),
	TEXT(trace_run, recorder),
	TEXT(trace_run, options),
	TEXT(trace_run, clock),
	TEXT(trace_run, reason),
	NUMBER(trace_run, resolution_ns),
	NUMBER(trace_run, start_ns),
	NUMBER(trace_run, start_unix_ns),
	NUMBER(trace_run, end_ns),
	NUMBER(trace_run, lost_events),
	NUMBER(trace_run, cpus),
	NUMBER(trace_run, ending),
	NUMBER(trace_run, status),
	NUMBER(trace_run, off_cpu),
	TEXT(trace_run, filters),
	NUMBER(trace_run, min_ns),
	NUMBER(trace_run, too_deep),
	NUMBER(trace_run, end_ticks),
	NUMBER(trace_run, tick_scale),
};

static const struct trace_attribute module[] = {
	NUMBER(trace_module_def, id),
	TEXT(trace_module_def, path),
	TEXT(trace_module_def, build_id),
};

static const struct trace_attribute function[] = {
	NUMBER(trace_function_def, id),      NUMBER(trace_function_def, module),
	TEXT(trace_function_def, symbol),    TEXT(trace_function_def, name),
	TEXT(trace_function_def, file),      NUMBER(trace_function_def, line),
	NUMBER(trace_function_def, address), TEXT(trace_function_def, alias),
};

static const struct trace_attribute edge[] = {
	NUMBER(trace_edge_def, id),
	NUMBER(trace_edge_def, function),
	TEXT(trace_edge_def, file),
	NUMBER(trace_edge_def, line),
};

static const struct trace_attribute process[] = {
	NUMBER(trace_process_def, id),         NUMBER(trace_process_def, pid),
	NUMBER(trace_process_def, parent_pid), TEXT(trace_process_def, name),
	TEXT(trace_process_def, command),
};

static const struct trace_attribute thread[] = {
	NUMBER(trace_thread_def, id),
	NUMBER(trace_thread_def, process),
	NUMBER(trace_thread_def, tid),
	TEXT(trace_thread_def, name),
};

static const struct trace_attribute tracepoint[] = {
	NUMBER(trace_tracepoint_def, id),
	NUMBER(trace_tracepoint_def, module),
	TEXT(trace_tracepoint_def, provider),
	TEXT(trace_tracepoint_def, name),
};

static const struct trace_attribute field[] = {
	NUMBER(trace_field_def, payload),  NUMBER(trace_field_def, owner),
	NUMBER(trace_field_def, position), NUMBER(trace_field_def, type),
	NUMBER(trace_field_def, size),     NUMBER(trace_field_def, enumeration),
	TEXT(trace_field_def, name),       NUMBER(trace_field_def, whole),
	NUMBER(trace_field_def, argument), NUMBER(trace_field_def, late),
};

static const struct trace_attribute enumerator[] = {
	NUMBER(trace_enumerator_def, enumeration),
	NUMBER(trace_enumerator_def, value),
	TEXT(trace_enumerator_def, name),
};

static const struct trace_attribute note[] = {
	NUMBER(trace_note_def, kind),
	NUMBER(trace_note_def, subject),
	NUMBER(trace_note_def, ns),
	TEXT(trace_note_def, text),
};

static const struct trace_attribute outer[] = {
	NUMBER(trace_outer_def, anchor),
	NUMBER(trace_outer_def, position),
	NUMBER(trace_outer_def, edge),
};

static const struct trace_attribute segment[] = {
	NUMBER(trace_segment_def, stack),
	NUMBER(trace_segment_def, below),
};

const struct trace_schema trace_schemas[TRACE_RECORD_TYPES] = {
	[TRACE_RECORD_RUN] = SCHEMA(run),
	[TRACE_RECORD_MODULE] = SCHEMA(module),
	[TRACE_RECORD_FUNCTION] = SCHEMA(function),
	[TRACE_RECORD_EDGE] = SCHEMA(edge),
	[TRACE_RECORD_PROCESS] = SCHEMA(process),
	[TRACE_RECORD_THREAD] = SCHEMA(thread),
	[TRACE_RECORD_TRACEPOINT] = SCHEMA(tracepoint),
	[TRACE_RECORD_FIELD] = SCHEMA(field),
	[TRACE_RECORD_ENUMERATOR] = SCHEMA(enumerator),
	[TRACE_RECORD_NOTE] = SCHEMA(note),
	[TRACE_RECORD_OUTER] = SCHEMA(outer),
	[TRACE_RECORD_SEGMENT] = SCHEMA(segment),
};

#define CRC_POLYNOMIAL 0xedb88320U

/* table[n][b] is the effect of byte b when n more bytes follow, so that 8 are taken at a time. */
void trace_crc_init(struct trace_crc *crc)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t sum = byte;

		for (int bit = 0; bit < 8; bit++)
			sum = sum >> 1 ^ (CRC_POLYNOMIAL & -(sum & 1));
		crc->table[0][byte] = sum;
	}
	for (size_t n = 1; n < ARRAY_SIZE(crc->table); n++) {
		for (uint32_t byte = 0; byte < 256; byte++) {
			uint32_t sum = crc->table[n - 1][byte];

			crc->table[n][byte] = sum >> 8 ^ crc->table[0][(uint8_t)sum];
		}
	}
}

uint32_t trace_crc(const struct trace_crc *crc, const void *data, size_t size)
{
	const uint8_t *bytes = data;
	uint32_t sum = UINT32_MAX;

	for (; size >= 8; size -= 8, bytes += 8) {
		uint64_t word;

		__builtin_memcpy(&word, bytes, sizeof(word));
		word ^= sum;
		sum = 0;
#pragma GCC unroll 8
		for (int n = 0; n < 8; n++)
			sum ^= crc->table[7 - n][(uint8_t)(word >> 8 * n)];
	}
	for (; size; size--)
		sum = sum >> 8 ^ crc->table[0][(uint8_t)(sum ^ *bytes++)];
	return ~sum;
}
