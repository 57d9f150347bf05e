/*
 * The one stream of decoded calls that every reader sees.
 *
 *	struct trace *trace = trace_open(path);
 *	if (trace->error || trace_read(trace, &filter, &visitor))
 *		report(trace->error);
 *	trace_close(trace);
 *
 * Every enter has its leave, and on one stack they nest and are in time order, whatever the file
 * holds. Different stacks come in no particular order. Times are CLOCK_MONOTONIC nanoseconds.
 * Strings are untrusted bytes, never NULL, and empty if not known. Definitions live until
 * trace_close(); each has a dense `index`, for the visitor's own tables.
 */
#ifndef TRACE_READ_TRACE_H
#define TRACE_READ_TRACE_H

#include <stdbool.h>

#include "heap/memory.h"
#include "trace/format.h"
#include "trace/read/filter.h"

#define TRACE_DEFAULT_PATH "trace.latent"

struct nest_counter;
struct trace_fields;
struct trace_sink;

struct trace_module {
	uint32_t index;
	const char *name; /* the path's last part */
	const char *path;
	const char *build_id;
};

struct trace_function {
	uint32_t index;
	uint32_t id; /* the recorder's */
	uint32_t line;
	const char *name; /* demangled, without parameters; not unique */
	const char *symbol;
	const char *file;
	const struct trace_module *module;
	uint64_t address;
	const struct alias *aliases; /* see name.h */
	bool dropped; /* it was unpatched during the run, so some of its calls are missing */
	struct trace_fields *fields[2]; /* private */
};

static inline bool trace_function_has_values(const struct trace_function *function)
{
	return function->fields[TRACE_PAYLOAD_ARGUMENTS] || function->fields[TRACE_PAYLOAD_RESULT];
}

/* A function as called from one place. */
struct trace_edge {
	uint32_t index;
	uint32_t line;
	const char *file;
	const struct trace_function *function;
};

/* One program image. After an exec there is another with the same pid. */
struct trace_process {
	uint32_t index;
	uint32_t pid;
	uint32_t parent_pid;
	bool forked; /* from a process of this trace */
	const char *name;
	const char *command;
};

struct trace_thread {
	uint32_t index;
	uint32_t tid;
	const char *name;
	const struct trace_process *process;
};

/* Its own name, or else its process's. */
static inline const char *trace_thread_name(const struct trace_thread *thread)
{
	return *thread->name ? thread->name : thread->process->name;
}

struct trace_tracepoint {
	uint32_t index;
	const char *provider;
	const char *name;
	const struct trace_module *module;
	struct trace_fields *fields; /* private */
};

struct trace_note {
	enum trace_note_kind kind;
	uint32_t pid;                          /* for TRACE_NOTE_UNTRACED */
	const struct trace_function *function; /* for DROPPED and UNTIMED, else NULL */
	uint64_t ns;
	const char *text;
};

struct trace {
	const char *path;
	uint32_t version;
	uint64_t size;              /* of the file */
	uint64_t first_ns, last_ns; /* bounds of the events' times; readers count from first_ns */
	struct trace_run run;
	/* By index. A file's are whole once it is open; those of a live trace grow. */
	ARRAY(struct trace_module *) modules;
	ARRAY(struct trace_function *) functions;
	ARRAY(struct trace_edge *) edges;
	ARRAY(struct trace_process *) processes;
	ARRAY(struct trace_thread *) threads;
	ARRAY(struct trace_tracepoint *) tracepoints;
	ARRAY(struct trace_note) notes;
	bool overwritten; /* a flight recorder has let go of older events */
	/* What is wrong with the file, as far as it has been read. */
	bool cut;
	uint64_t damaged_chunks;
	bool was_filtered, showed_nothing; /* in the latest reading */
	char *error; /* why opening or reading failed, then a line of advice; or NULL */
	/* The opener may set this. It is told how far each reading has come, and 0 at the end. */
	void (*progress)(uint64_t done, uint64_t total);
};

struct trace_value {
	const char *name;
	enum trace_type type;
	bool cut;        /* a string that went on */
	bool narrow;     /* a float, not a double */
	bool unreadable; /* a pointer on the way to it was bad */
	bool late;       /* an argument that was read at the exit, when it may have changed */
	bool at_exit;    /* an argument that was not known at enter */
	uint8_t position, argument; /* as its field has them; the second is private */
	uint16_t whole;  /* for a member: 1 + how many bytes of the name are its struct's */
	uint16_t length; /* of a string, which may hold null bytes */
	union {
		uint64_t u; /* also pointers, booleans, characters and TRACE_STRING_NULL */
		int64_t i;  /* also enums */
		double f;
	};
	const char *text; /* a string, or an enumerator's name; NULL if there is none */
};

/* Those that were not read are left out. A result that is a struct has several. */
struct trace_values {
	size_t count;
	struct trace_value items[];
};

/* A thread's own stack, a signal stack, or a coroutine's, which may move between threads. */
struct trace_stack {
	uint64_t number; /* from 1, never reused */
	uint32_t slot;   /* small and dense, but reused after stack_end() */
	enum trace_stack_kind kind;
	const struct trace_thread *thread; /* the one that runs it now */
	void *user;                        /* the visitor's; NULL at first */
};

enum {
	TRACE_CALL_PARTIAL = 1,    /* it began before start_ns, unseen: do not count it as a call */
	TRACE_CALL_TAIL = 2,       /* it was entered by a tail call */
	TRACE_CALL_UNTIMED = 4,    /* only its entry is known */
	TRACE_CALL_RECURSIVE = 8,  /* within a call of the same function: leave it out of totals */
	TRACE_CALL_CLIPPED = 16,   /* it went on after end_ns, where the time range ends */
	TRACE_CALL_INHERITED = 32, /* partial: a forked child's copy of its parent's call */
	/* It began earlier_ns before start_ns, and was unfinished in another trace. */
	TRACE_CALL_CONTINUED = 64,
	TRACE_CALL_FOLDED = 128, /* it stands for many: see struct trace_group */
};

/* Valid during one callback. Calls that the filter hides count as time in their callers. */
struct trace_call {
	const struct trace_function *function;
	const struct trace_edge *edge;
	const struct trace_thread *thread; /* the one that made the call */
	struct trace_stack *stack;
	uint64_t start_ns;
	uint64_t earlier_ns; /* cut off its start by a time range, or by an earlier trace */
	uint64_t user;       /* the visitor's, from enter to leave; 0 at first */
	uint32_t depth;      /* how many shown calls are around it */
	uint32_t level;      /* the same with hidden ones too */
	uint16_t flags;
	/* The rest is known at leave. */
	uint16_t end; /* enum trace_end */
	uint64_t end_ns;
	uint64_t children_ns;                 /* with the time that its stack was parked */
	uint64_t overhead_ns;                 /* what recording cost outside its callees */
	uint64_t off_cpu_ns;                  /* its callees' too */
	const struct trace_values *arguments; /* or NULL; most are known at enter too */
	const struct trace_values *result;    /* or NULL */
	const struct trace_fold *fold;        /* only if it is folded */
};

/* The shown calls of a stack lie in one array, outermost first. */
static inline struct trace_call *trace_caller(const struct trace_call *call)
{
	return call->depth ? (struct trace_call *)call - 1 : NULL;
}

static inline uint64_t trace_call_ns(const struct trace_call *call)
{
	return call->end_ns - call->start_ns;
}

static inline uint64_t trace_call_self_ns(const struct trace_call *call)
{
	return trace_call_ns(call) - call->children_ns - call->overhead_ns;
}

/* At leave: how many calls it counts for. */
static inline uint64_t trace_call_count(const struct trace_call *call)
{
	return call->flags & TRACE_CALL_FOLDED ? call->fold->calls
	                                       : !(call->flags & TRACE_CALL_PARTIAL);
}

/*
 * Short calls of which only counts were kept. A visitor that asks for folds gets one call for each
 * path of functions among them, which lasts as long as that path's calls did together. Those lie
 * end to end from the group's start, which is not when they happened.
 */
struct trace_group {
	struct trace_stack *stack;
	struct trace_call *call; /* the innermost shown call around it, or NULL */
	uint64_t start_ns, end_ns;
	uint64_t calls;
	uint64_t busy_ns;     /* what they have added to the children_ns of @call */
	uint64_t overhead_ns; /* of that */
};

static inline bool trace_call_began_earlier(const struct trace_call *call)
{
	return call->flags & (TRACE_CALL_PARTIAL | TRACE_CALL_CONTINUED);
}

static inline bool trace_call_end_was_seen(const struct trace_call *call)
{
	return !(call->flags & TRACE_CALL_UNTIMED) && call->end < TRACE_END_TAIL;
}

/* Whether trace_call_ns() is how long it took. */
static inline bool trace_call_is_whole(const struct trace_call *call)
{
	return !trace_call_began_earlier(call) && trace_call_end_was_seen(call);
}

enum trace_event_kind {
	TRACE_EVENT_TRACEPOINT,
	TRACE_EVENT_MARK,
	TRACE_EVENT_LOST,
	TRACE_EVENT_OFF_CPU,
};

/* Something that is no call. Valid during one callback. */
struct trace_event {
	enum trace_event_kind kind;
	uint64_t ns;
	const struct trace_thread *thread;
	struct trace_stack *stack; /* NULL for time off the CPU that has no known place */
	struct trace_call *call;   /* the innermost shown call around it, or NULL */
	const struct trace_tracepoint *tracepoint;
	const struct trace_values *values; /* of a tracepoint */
	const char *text;                  /* of a mark */
	uint64_t count;                    /* of lost events */
	uint64_t end_ns;                   /* of time off the CPU */
	bool preempted;                    /* it could have run on, rather than waited */
};

/* A call that returned, with no flag, values or time off the CPU to tell of. */
struct trace_plain_call {
	uint64_t ns, self_ns, overhead_ns;
	uint32_t function; /* its index */
	bool recursive;
};

struct trace_batch {
	const struct trace_plain_call *calls;
	size_t count;
	struct trace_function *const *functions;
	const struct trace_thread *thread;
	uint32_t max_depth; /* how many calls were open at once meanwhile */
};

/* Any callback may be NULL. */
struct trace_visitor {
	void *context;
	void (*enter)(void *context, struct trace_call *call);
	void (*leave)(void *context, struct trace_call *call);
	/* For a visitor that only adds up: a faster stand-in for enter and leave of most calls. */
	void (*batch)(void *context, const struct trace_batch *batch);
	/* In place of enter and leave, for a call that has no duration and no callees. */
	void (*untimed)(void *context, struct trace_call *call);
	void (*event)(void *context, const struct trace_event *event);
	/* After its folds, if any of them pass the filter. */
	void (*group)(void *context, const struct trace_group *group);
	/* Around all else that is shown on a stack. */
	void (*stack_begin)(void *context, struct trace_stack *stack);
	void (*stack_end)(void *context, struct trace_stack *stack);
	/* Only in trace_read_parallel(). */
	void (*pause)(void *context, struct trace_call *call);
	bool folds;  /* enter and leave folded calls too */
	bool values; /* decode arguments and results, which otherwise stay NULL */
};

/* NULL is the default path and "-" standard input. A failure sets the trace's error. */
struct trace *trace_open(const char *path);
/* The same for bytes that outlive the trace. */
struct trace *trace_open_memory(const char *name, const void *data, size_t size);

struct trace_part {
	struct trace *trace;
	uint64_t counted_ns; /* as in struct trace_filter */
};

/* Takes over open traces whose times are of one clock. A reading shows each in turn. */
struct trace *trace_join(const char *name, const struct trace_part *parts, size_t count);

/* Accepts NULL. */
void trace_close(struct trace *trace);

/*
 * Shows @visitor what passes @filter, which may be NULL. A trace can be read many times. Damage is
 * no failure. Returns 0, or -1 with the trace's error set.
 */
int trace_read(struct trace *trace, const struct trace_filter *filter,
               const struct trace_visitor *visitor);

/*
 * Deals the file out in pieces to @count visitors, each on its own thread. A call that spans pieces
 * has enter() and pause() in each but the last, where it leaves; children_ns, overhead_ns and
 * off_cpu_ns cover one piece each time. A filter that needs the file in order sends it all to the
 * first visitor. Returns as trace_read() does, or TRACE_AGAIN on finding damage: forget what was
 * seen and repeat.
 */
#define TRACE_AGAIN 1
#define TRACE_MAX_VISITORS 8
int trace_read_parallel(struct trace *trace, const struct trace_filter *filter,
                        const struct trace_visitor *visitors, size_t count);

/* Whether a PATTERN, as in -F, matches. */
bool trace_function_matches(const char *pattern, const struct trace_function *function);
/* Whether a thread's id, or a glob on its name, matches. */
bool trace_thread_matches(const char *pattern, const struct trace_thread *thread);

/* Who watches a recording as it is made. */
struct trace_watcher {
	void *context;
	/*
	 * A call has ended. It starts at 0, has no stack and no edge, and its children_ns include
	 * its own time off the CPU.
	 */
	void (*call)(void *context, const struct trace_call *call);
	/* Optional. A thread has begun, perhaps with the index of one that has ended. */
	void (*thread)(void *context, const struct trace_thread *thread);
};

/* A trace with only definitions, which the pipeline fills through @sink and @counter. */
struct trace *trace_live_begin(const struct trace_watcher *watcher, const struct trace_sink **sink,
                               const struct nest_counter **counter);

/* Names one call of one file, for --call. */
struct trace_handle_text {
	char text[72];
};

struct trace_handle trace_call_handle(const struct trace *trace, const struct trace_call *call);
struct trace_handle_text trace_handle_text(struct trace_handle handle);

#endif
