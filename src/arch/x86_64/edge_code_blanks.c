/* Fills in the patterns of edge_code.S. */
#include "arch_edge.h"
#include "arch_edge_code.h"
#include "arch_record.h"
#include "record/clock.h"
#include "record/recorder.h"
#include "record/ring.h"
#include "record/rseq.h"

typedef uint32_t __attribute__((may_alias, aligned(1))) narrow_blank;
typedef uint64_t __attribute__((may_alias, aligned(1))) wide_blank;

void record_entry_missed(void), record_entry_aborted(void), record_exit_aborted(void);
void record_watch_missed(void), record_watch_entered(void), record_watch_left(void);

extern const uint8_t edge_code_patterns[][EDGE_CODE_SIZE] __attribute__((visibility("hidden")));
extern const struct edge_blank {
	uint16_t kind;
	uint16_t end; /* among the patterns */
} edge_code_blanks[] __attribute__((visibility("hidden")));

/* @end is the address after the blank, which holds @old. */
static uint64_t value_of(const struct edge_code *code, unsigned kind, uintptr_t end, uint64_t old)
{
	switch (kind) {
	case BLANK_ADD_RING:
		return old + (uint64_t)((const char *)&ring - arch_thread_pointer());
	case BLANK_ADD_EDGE:
		return old + (uintptr_t)code->edge - end;
	case BLANK_RSEQ:
		return (uint64_t)rseq_cs_offset;
	case BLANK_NUMBER:
		return edge_number(code->edge);
	case BLANK_NEXT:
		return code->next ? arch_edge_code_entry(code->next, code->pattern) +
		                            EDGE_CODE_RETRY - end
		                  : old;
	case BLANK_ADD_BASE:
		return old + align_down(end - 1, EDGE_CODE_SIZE);
	case BLANK_EDGE:
		return (uintptr_t)code->edge;
	case BLANK_ENTRY:
		return (uintptr_t)record_entry_aborted;
	case BLANK_MISS:
		return code->pattern == PATTERN_WATCHED ? (uintptr_t)record_watch_missed
		                                        : (uintptr_t)record_entry_missed;
	case BLANK_ENTERED:
		return (uintptr_t)record_watch_entered;
	case BLANK_LEFT:
		return (uintptr_t)record_watch_left;
	case BLANK_EXIT:
		return (uintptr_t)record_exit_aborted;
	case BLANK_GENERATION:
		return (uintptr_t)&recorder_process.generation;
	default:
		return (uintptr_t)&clock_tick;
	}
}

void arch_edge_code(uint8_t *bytes, uintptr_t address, const struct edge_code *code)
{
	bytes_copy(bytes, edge_code_patterns[code->pattern], EDGE_CODE_SIZE);
	for (const struct edge_blank *blank = edge_code_blanks; blank->kind != BLANK_NONE;
	     blank++) {
		size_t end = blank->end - (size_t)code->pattern * EDGE_CODE_SIZE;

		if (end - 1 >= EDGE_CODE_SIZE)
			continue;
		if (blank->kind >= BLANK_ADD_BASE) {
			wide_blank *at = (wide_blank *)(bytes + end) - 1;

			*at = value_of(code, blank->kind, address + end, *at);
		} else {
			narrow_blank *at = (narrow_blank *)(bytes + end) - 1;

			*at = (uint32_t)value_of(code, blank->kind, address + end, *at);
		}
	}
}
