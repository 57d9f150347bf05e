/* Sites in libc's wrappers of system calls, where no preloaded library can stand in for them. */
#ifndef RECORD_WRAPPERS_H
#define RECORD_WRAPPERS_H

#include "arch_wrapper.h"
#include "site/site.h"

#define WRAPPERS_MAX 5

struct wrapper_set {
	struct site_source source; /* WRAPPER_SOURCE */
	struct wrapper {
		const char *name;
		const void *linked; /* for a static executable, which has those that it uses */
	} each[WRAPPERS_MAX];
};

#define WRAPPER_SOURCE                                                       \
	{                                                                    \
		.size = ARCH_SITE_SIZE, .stub_size = ARCH_WRAPPER_STUB_SIZE, \
		.write_stub = arch_wrapper_stub, .is_own = true              \
	}

/* @function must be declared weak. */
#define WRAPPER(function)           \
	{                           \
#function, function \
	}

/* It gets the call's number and its first arguments, just before the call. */
typedef void wrapper_listener(long number, const long words[3]);

/* Sets the listener, or clears it with NULL, for the next commit. Under the patching lock. */
void wrappers_listen(const struct wrapper_set *set, wrapper_listener *listener);

/* Whether they are part of the executable. */
bool wrappers_are_static(void);

#endif
