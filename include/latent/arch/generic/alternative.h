/* Alternatives where code is not patched: the default stays. Include <latent/alternative.h>. */
#ifndef LATENT_ARCH_ALTERNATIVE_H
#define LATENT_ARCH_ALTERNATIVE_H

#define LATENT_ALTERNATIVE(fallback, code, feature) fallback "\n"
#define LATENT_ALTERNATIVE_2(fallback, code, feature, best_code, best_feature) fallback "\n"

#endif
