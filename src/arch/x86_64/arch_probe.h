/* Stopping by at a USDT probe on x86-64, where every register, the flags and the red zone are live.
 */
#ifndef ARCH_PROBE_H
#define ARCH_PROBE_H

#define ARCH_PROBE_REGISTERS 16
#define PROBE_STUB_SITE 16

#ifndef __ASSEMBLER__
/* What a probe's code calls. It goes on to the site's listener. */
void probe_visit(void);
#endif

#endif
