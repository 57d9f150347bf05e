/*
 * The events that a traced thread writes. Assembly includes this file too.
 *
 * An event is two words:
 *
 *	stamp	kind (8 bits) | time in ticks of the session's clock (56 bits)
 *	what	bits 3 to 42 of the stack pointer (40 bits) | id (24 bits)
 *
 * The stack pointer is the one at the function's first instruction, in the entry and in the exit
 * alike. Kinds from EVENT_PAYLOAD up hold a size in bytes in its place, and that many bytes follow,
 * padded to whole events.
 */
#ifndef ABI_EVENT_H
#define ABI_EVENT_H

#define EVENT_SIZE 16
#define EVENT_TIME_BITS 56
#define EVENT_ID_BITS 24
#define EVENT_SP_SHIFT 3

/* The id is an edge. */
#define EVENT_ENTRY 1
#define EVENT_EXIT 2   /* the edge is the entry's, whichever function was tail-called since */
#define EVENT_UNWIND 3 /* as EVENT_EXIT, for a call left by a throw or a cancellation */
#define EVENT_LEAVE 4  /* as EVENT_EXIT, for a tail call to a function that cannot be timed */
#define EVENT_RELAY 9  /* as EVENT_TAIL, but the exit will show this edge */
/* The id is a function. */
#define EVENT_TAIL 5     /* goes on in the frame at this stack pointer */
#define EVENT_UNTIMED 6  /* an entry that no exit will follow */
#define EVENT_COUNTED 12 /* a call with no stack pointer, at about the time of session.tick */
/* The id is the root of a group (fold.h). The rest is as in the entry of the group's first call. */
#define EVENT_FOLDED 11
/* The id is a ticket, which the child will show. */
#define EVENT_FORK 7
/* There is no id. */
#define EVENT_THREAD_EXIT 8 /* the thread has left all its calls */
#define EVENT_OVERHEAD \
	10 /* recording has held the thread up; for the stack pointer, so many ticks */

#define EVENT_PAYLOAD 16
#define EVENT_ARGUMENTS 16  /* of the thread's next entry; the id is its function */
#define EVENT_RESULT 17     /* of the thread's next exit; the id is the exit's edge */
#define EVENT_TRACEPOINT 18 /* the id is the tracepoint */
#define EVENT_MARK 19       /* text from the program */
#define EVENT_PIN 20        /* empty: the thread must not fold the calls around it */
#define EVENT_LOCK 21       /* see lock.h */
/* Added to the first two, for a call that has met its function's condition. */
#define EVENT_CHOSEN 64U

#define EVENT_MAX_PAYLOAD 2048

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EVENT_TIME_MASK ((UINT64_C(1) << EVENT_TIME_BITS) - 1)
#define EVENT_SP_MASK ((UINT64_C(1) << (64 - EVENT_ID_BITS + EVENT_SP_SHIFT)) - 1)
#define EVENT_MAX_ID ((UINT32_C(1) << EVENT_ID_BITS) - 1)

struct event {
	_Alignas(EVENT_SIZE) uint64_t stamp;
	uint64_t what;
};

static inline uint32_t event_kind(struct event event)
{
	return (uint32_t)(event.stamp >> EVENT_TIME_BITS);
}

static inline uint64_t event_ticks(struct event event)
{
	return event.stamp & EVENT_TIME_MASK;
}

/* Ticks wrap around. */
static inline bool ticks_before(uint64_t a, uint64_t b)
{
	return (a - b) >> (EVENT_TIME_BITS - 1) & 1;
}

/* 0 if @now is earlier: a thread that moves to another CPU may find its clock a little behind. */
static inline uint64_t ticks_elapsed(uint64_t since, uint64_t now)
{
	uint64_t ticks = (now - since) & EVENT_TIME_MASK;

	return __builtin_expect(ticks <= EVENT_TIME_MASK / 2, 1) ? ticks : 0;
}

static inline uint32_t event_id(struct event event)
{
	return (uint32_t)event.what & EVENT_MAX_ID;
}

/* The low 43 bits of the stack pointer. */
static inline uint64_t event_sp(struct event event)
{
	return event.what >> EVENT_ID_BITS << EVENT_SP_SHIFT;
}

static inline uint64_t event_payload_size(struct event event)
{
	return event.what >> EVENT_ID_BITS;
}

/* How many events' worth of room @size bytes of payload take. */
static inline size_t event_payload_slots(size_t size)
{
	return (size + EVENT_SIZE - 1) / EVENT_SIZE;
}

/* The room that @event takes, with its payload if it has one. */
static inline size_t event_slots(struct event event)
{
	return event_kind(event) < EVENT_PAYLOAD
	               ? 1
	               : 1 + event_payload_slots((uint16_t)event_payload_size(event));
}
#endif

#endif
