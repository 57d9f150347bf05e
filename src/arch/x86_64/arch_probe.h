/* Stopping by at a USDT probe on x86-64, where every register, the flags and the red zone are live.
 */
#ifndef ARCH_PROBE_H
#define ARCH_PROBE_H

#define ARCH_RED_ZONE 128
#define ARCH_PROBE_REGISTERS 16

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stdint.h>

#define ARCH_PROBE_CODE_SIZE 64
#define ARCH_PROBE_VISIT 6 /* where in the stub the visit to the listener starts */

struct site;

/*
 * Encodes, into @code, the stub that will lie at @address, for the NOP at @nop. If the site lies
 * before that, the stub starts with the site's body, which must lead on to the visit.
 */
void arch_probe_stub(uint8_t *code, uintptr_t address, struct site *site, uintptr_t nop);
#endif

#endif
