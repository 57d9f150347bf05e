/* Instruction sequences chosen by CPU feature, once, as their module is loaded. */
#ifndef ALTERNATIVE_ALTERNATIVE_H
#define ALTERNATIVE_ALTERNATIVE_H

#include <stdbool.h>

void alternative_start(void);

/* cpu.c */
void cpu_read_overrides(void);
bool cpu_has(unsigned int feature);

#endif
