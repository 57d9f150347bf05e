/* Recording a function's values, by its recipe. */
#ifndef RECORD_VALUES_H
#define RECORD_VALUES_H

#include <stdint.h>

struct arch_registers;

/* What a call makes of its function's condition. */
enum condition_outcome {
	CHOICE_NONE,   /* there is none */
	CHOICE_FAILED, /* it is not worth a snapshot */
	CHOICE_MET,    /* it must not be folded, which would lose that fact */
};

/* Comes just before the entry. @word and @sp are the site's. */
enum condition_outcome record_arguments(uint32_t epoch, uint32_t word, uintptr_t site,
                                        const struct arch_registers *registers, uintptr_t sp);

/* Comes just before the exit through the edge with this @id. */
void record_result(uint32_t epoch, uint32_t id, const struct arch_registers *registers,
                   uintptr_t sp);

#endif
