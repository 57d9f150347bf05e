/* Recording a function's arguments and result, by its recipe. */
#ifndef RECORD_VALUES_H
#define RECORD_VALUES_H

#include <stdint.h>

struct arch_registers;

/* Comes just before the entry. @sp is the site's stack pointer. */
void record_arguments(uint32_t epoch, uint32_t function, uintptr_t site,
                      const struct arch_registers *registers, uintptr_t sp);

/* Comes just before the exit through the edge with this @id. */
void record_result(uint32_t epoch, uint32_t id, const struct arch_registers *registers);

#endif
