/* What compiled a function, and so how far its debugging information can be believed. */
#ifndef CLI_SYMBOLS_VALUES_PRODUCER_H
#define CLI_SYMBOLS_VALUES_PRODUCER_H

#include "cli/symbols/values/entry.h"

enum language {
	LANGUAGE_OTHER, /* its calling convention is not known */
	LANGUAGE_RUST,  /* nor is this one's */
	LANGUAGE_C,
	LANGUAGE_CXX,
	LANGUAGE_FORTRAN,
};

struct producer {
	const char *text; /* gcc lists its options there, unless it is told not to */
	enum language language;
	bool gcc;
	bool linked;                     /* the code was made by link-time optimisation */
	unsigned gcc_major, clang_major; /* 0 for another compiler */
	unsigned dwarf_version;
};

struct producer producer_of(Dwarf_Die *function);

/* Whether gcc was given an option that starts with @prefix. */
bool producer_has(const struct producer *producer, const char *prefix);
/* The same, or there is no telling. */
bool producer_may_have(const struct producer *producer, const char *prefix);

/* Whether it may have left out what is newer than DWARF 4: alignment, `= default`, `= delete`. */
bool producer_is_strict(const struct producer *producer);

/* Whether a location that is no list holds from the first instruction on. */
bool producer_tracks_variables(const struct producer *producer);

/* Whether a parameter's list of locations begins with what was passed, however soon it changes. */
bool producer_has_views(const struct producer *producer);

#endif
