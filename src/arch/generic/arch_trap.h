/* No trap is ever latent's. x86_64/arch_trap.h describes each name. */
#ifndef ARCH_TRAP_H
#define ARCH_TRAP_H

#define arch_trap_site(info, context) NULL
#define arch_trap_remains(site) 1
#define arch_trap_resume(context, address) ((void)(context))
#define arch_trap_emulate(context, site, code, length) 0

#endif
