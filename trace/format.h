/*
 * What a trace can say, in the terms that its writer and its readers share.
 *
 * Every number in this file is part of the file format, which docs/trace-format.md describes.
 * Times are CLOCK_MONOTONIC nanoseconds. In a definition, 0 and NULL mean "not known", and defining
 * an id again adds to what is known of it: that is how a name comes late.
 */
#ifndef TRACE_FORMAT_H
#define TRACE_FORMAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRACE_VERSION 2

#define TRACE_MAX_ID 0xffffffU        /* of anything that has one */
#define TRACE_MAX_DEPTH (1U << 22)    /* calls open on one stack */
#define TRACE_MAX_STACKS (1U << 22)   /* stacks alive at one time */
#define TRACE_MAX_SEGMENTS (1U << 20) /* later ones are written as coroutines */
#define TRACE_MAX_RUN 4096U           /* calls in one run of tail calls */
#define TRACE_MAX_TEXT 16384U /* bytes of a name or a mark; the writer cuts what is longer */
#define TRACE_MAX_FIELDS 32U  /* values in one payload */
#define TRACE_MAX_PAYLOAD 4096U
#define TRACE_MAX_FOLDED (UINT64_C(1) << 40) /* calls in one bucket */

enum trace_ending {
	TRACE_ENDING_UNKNOWN,
	TRACE_ENDING_EXIT,     /* status is the exit status */
	TRACE_ENDING_SIGNAL,   /* status is the signal */
	TRACE_ENDING_DETACH,   /* the recording stopped and the program ran on */
	TRACE_ENDING_SNAPSHOT, /* the file is a copy of a flight recorder's rings */
};

struct trace_run {
	const char *command; /* as one line, quoted for a shell */
	const char *host;
	const char *cpu;
	const char *system;   /* such as "Linux 6.1.0 x86_64" */
	const char *recorder; /* such as "latent 0.1.0" */
	const char *options;  /* those that chose what to record */
	const char *clock;    /* "tsc", "tick", "monotonic" */
	const char *reason;   /* why it ended, such as what triggered the snapshot */
	uint64_t resolution_ns;
	uint64_t start_ns;
	uint64_t start_unix_ns; /* the same moment by CLOCK_REALTIME */
	uint64_t end_ns;
	uint64_t lost_events; /* counted by the writer */
	uint32_t cpus;
	uint32_t ending; /* enum trace_ending */
	uint32_t status;
	uint32_t off_cpu;    /* 1 if time off the CPU was recorded */
	const char *filters; /* the options that left calls out, such as "-t 1ms" */
	uint64_t min_ns;     /* shorter calls were left out */
	uint64_t too_deep;   /* of the lost events: calls past the limits on depth */
	/* Of a snapshot: end_ns as the clock read it, and a tick's nanoseconds times 2^32. */
	uint64_t end_ticks, tick_scale;
};

struct trace_module_def {
	uint32_t id;
	const char *path;
	const char *build_id; /* in hex */
};

struct trace_function_def {
	uint32_t id;
	uint32_t module;
	const char *symbol;
	const char *name; /* demangled, without parameters; NULL leaves that to the reader */
	const char *file;
	uint32_t line;
	uint64_t address;  /* in the module's file; it tells apart functions with one symbol */
	const char *alias; /* one more symbol of it */
};

/* A function as called from one place. */
struct trace_edge_def {
	uint32_t id;
	uint32_t function;
	const char *file; /* of the call site */
	uint32_t line;
};

/* One program image: a process that calls exec becomes another, with the same pid. */
struct trace_process_def {
	uint32_t id;
	uint32_t pid;
	uint32_t parent_pid;
	const char *name;
	const char *command;
};

struct trace_thread_def {
	uint32_t id;
	uint32_t process;
	uint32_t tid;
	const char *name;
};

struct trace_tracepoint_def {
	uint32_t id;
	uint32_t module;
	const char *provider;
	const char *name;
};

/*
 * A payload is one 64-bit word for each field, in order, and then the bytes of its strings, in
 * order and with no terminators. A string's word is its length there, or one of TRACE_STRING_*.
 */
enum trace_payload {
	TRACE_PAYLOAD_ARGUMENTS,  /* its owner is a function */
	TRACE_PAYLOAD_RESULT,     /* its owner is a function */
	TRACE_PAYLOAD_TRACEPOINT, /* its owner is a tracepoint */
	TRACE_PAYLOAD_KINDS
};

#define TRACE_STRING_CUT 0x10000U /* added to the length: the string went on */
#define TRACE_STRING_NULL UINT64_MAX
#define TRACE_STRING_UNREADABLE (UINT64_MAX - 1)

/* It follows the strings, if any value is missing. Each field has a bit. */
struct trace_missing {
	uint32_t unreadable; /* a pointer on the way to it was bad */
	uint32_t absent;     /* it was not read in this call */
};

enum trace_type {
	TRACE_TYPE_UNSIGNED,
	TRACE_TYPE_SIGNED,
	TRACE_TYPE_FLOAT, /* the bits of a double, or of a float if the size is 4 */
	TRACE_TYPE_POINTER,
	TRACE_TYPE_STRING,
	TRACE_TYPE_ENUM, /* signed */
	TRACE_TYPE_BOOL,
	TRACE_TYPE_CHAR,
	TRACE_TYPE_OPAQUE, /* a value that could not be recorded, such as a struct */
};

struct trace_field_def {
	uint32_t payload; /* enum trace_payload */
	uint32_t owner;
	uint32_t position; /* from 0 */
	uint32_t type;     /* enum trace_type */
	uint32_t size;     /* how many low bytes of the word count; 0: all */
	uint32_t enumeration;
	const char *name;
	uint32_t whole; /* for a member of a struct: 1 + how many bytes of the name are the struct's
	                 */
	/* In a result's payload: it is no result, but stands in for the argument with this
	 * position. */
	uint32_t argument; /* from 1 */
	uint32_t late;     /* 1 if that was meant to be read at entry */
};

struct trace_enumerator_def {
	uint32_t enumeration; /* an id that exists by being used */
	uint64_t value;       /* sign-extended from the size of the fields that hold it */
	const char *name;
};

enum trace_note_kind {
	TRACE_NOTE_REMARK,   /* nothing is missing */
	TRACE_NOTE_MISSING,  /* the text says what is */
	TRACE_NOTE_DROPPED,  /* function `subject` was unpatched at this time, to save overhead */
	TRACE_NOTE_UNTIMED,  /* only the entries of function `subject` could be recorded */
	TRACE_NOTE_UNTRACED, /* the process with pid `subject` could not be traced */
	TRACE_NOTE_OVERWRITTEN, /* a flight recorder has let go of older events */
};

/* What the trace lacks. */
struct trace_note_def {
	uint32_t kind; /* enum trace_note_kind */
	uint32_t subject;
	uint64_t ns;
	const char *text; /* why */
};

enum trace_stack_kind {
	TRACE_STACK_THREAD,
	TRACE_STACK_COROUTINE,
	TRACE_STACK_SIGNAL,
};

/* Folded calls that took much the same time, and what they took together. */
struct trace_bucket {
	uint64_t calls, ns;
};

/* The folded calls of one function that were made by way of the same callers. */
struct trace_fold {
	uint32_t depth; /* how many of those callers are folded too */
	bool tail;      /* tail calls entered them */
	uint64_t calls; /* only for readers: those in the buckets, and the untimed ones */
	uint64_t untimed;
	uint64_t overhead_ns, parked_ns; /* outside their callees */
	const struct trace_bucket *buckets;
	size_t count;
};

/* How a call ended. */
enum trace_end {
	TRACE_END_RETURN,
	TRACE_END_UNWIND,     /* by a throw or a cancellation */
	TRACE_END_JUMP,       /* by longjmp or the like */
	TRACE_END_TAIL,       /* by a tail call that could not be timed, so it lasted longer */
	TRACE_END_UNFINISHED, /* it was still running when its record ended */
	TRACE_END_LOST,       /* somewhere among lost events, so it lasted at least this long */
};

#endif
