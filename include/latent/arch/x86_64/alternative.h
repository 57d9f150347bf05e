/* Alternatives on x86-64. Include <latent/alternative.h>. */
#ifndef LATENT_ARCH_ALTERNATIVE_H
#define LATENT_ARCH_ALTERNATIVE_H

/* Fills @bytes with NOPs. */
#define LATENT_ARCH_PAD(bytes) ".skip " bytes ", 0x90\n"

#include <latent/arch/alternative_table.h>

#endif
