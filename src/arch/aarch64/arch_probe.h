/* The command leaves the USDT probes of this CPU alone, so none gets a stub. */
#ifndef ARCH_PROBE_H
#define ARCH_PROBE_H

#include <stdint.h>

#define ARCH_PROBE_REGISTERS 0
#define ARCH_PROBE_CODE_SIZE 0
#define ARCH_PROBE_VISIT 0

#define arch_probe_stub(code, address, site, nop) \
	((void)(code), (void)(address), (void)(site), (void)(nop))

#endif
