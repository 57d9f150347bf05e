/*
 * A process may hold several copies of the library: linked into the executable, preloaded, or
 * brought by a plugin. One acts, and the public functions of the others call its.
 */
#ifndef BASE_FORWARD_H
#define BASE_FORWARD_H

#include "abi/control.h"

/* The first statement of each public function: FORWARD(latent_key_enable, key); */
#define FORWARD(public, ...)                                                                     \
	do {                                                                                     \
		static const struct control_export export_                                       \
			__attribute__((section("latent_exports"), used,                          \
		                       aligned(sizeof(void *)))) = { #public,                    \
			                                             (void (*)(void))(public) }; \
		__auto_type acting_ = (__typeof__(&(public)))forward_find(&export_);             \
		if (acting_)                                                                     \
			return acting_(__VA_ARGS__);                                             \
	} while (0)

/* The acting copy's version of @export. NULL if this copy acts, or that one is too old for it. */
void (*forward_find(const struct control_export *export))(void);

void forward_to(const struct control *acting);

#endif
