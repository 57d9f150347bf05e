/*
 * The unwinder that is at work. A process can hold several, shared or linked in, and the context
 * that one hands to a personality routine means nothing to another.
 */
#ifndef EDGE_UNWINDER_H
#define EDGE_UNWINDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <unwind.h>

struct module;

struct unwinder_functions {
	_Unwind_Ptr (*get_ip)(struct _Unwind_Context *context);
	_Unwind_Word (*get_cfa)(struct _Unwind_Context *context);
	void (*set_gr)(struct _Unwind_Context *context, int index, _Unwind_Word value);
	void (*set_ip)(struct _Unwind_Context *context, _Unwind_Ptr value);
	void (*resume)(struct _Unwind_Exception *exception);
};

/* The thunks' personality routine. */
_Unwind_Reason_Code edge_personality(int version, _Unwind_Action actions,
                                     _Unwind_Exception_Class class,
                                     struct _Unwind_Exception *exception,
                                     struct _Unwind_Context *context);

/* The one whose code is at @address, and which made @context for a thunk. NULL if it is unknown. */
const struct unwinder_functions *unwinder_find(uintptr_t address, struct _Unwind_Context *context);

/* The one that this thread found last. */
const struct unwinder_functions *unwinder_last(void);

/*
 * Whether @module has LLVM's unwinder linked in, with no symbols to find it by. It would abort at a
 * thunk. Needs the patching lock.
 */
bool unwinder_is_hidden_in(const struct module *module);

/* A module has gone, and an unwinder may have gone with it. */
void unwinder_forget(void);

#endif
