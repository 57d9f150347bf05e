/* The command leaves the USDT probes of this CPU alone. */
#ifndef ARCH_PROBE_H
#define ARCH_PROBE_H

#define ARCH_PROBE_REGISTERS 0
#define PROBE_STUB_SITE 16
#define probe_visit NULL

#endif
