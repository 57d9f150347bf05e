/* Alternatives on aarch64. Include <latent/alternative.h>. */
#ifndef LATENT_ARCH_ALTERNATIVE_H
#define LATENT_ARCH_ALTERNATIVE_H

/* Fills @bytes with NOPs. */
#define LATENT_ARCH_PAD(bytes) ".fill (" bytes ") / 4, 4, 0xd503201f\n"

#include <latent/arch/alternative_table.h>

#endif
