/* For functions that the headers compile into a program, which have no place in its traces. */
#ifndef LATENT_ARCH_UNTRACED_H
#define LATENT_ARCH_UNTRACED_H

#if __has_attribute(patchable_function_entry) && (defined(__x86_64__) || defined(__aarch64__))
#define LATENT_UNTRACED __attribute__((no_instrument_function, patchable_function_entry(0, 0)))
#else
#define LATENT_UNTRACED __attribute__((no_instrument_function))
#endif

#endif
