/*
 * Callbacks on the entry and exit of any function that has a site. See docs/hooks.md.
 *
 * Functions that return int give 0 or a negative errno; -ENOTSUP on CPUs without hooks. The
 * latent_hook functions are safe from threads, from callbacks and after fork, but not from signal
 * handlers. The latent_frame functions are safe wherever the callback runs.
 */
#ifndef LATENT_HOOK_H
#define LATENT_HOOK_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#include <latent/module.h>

LATENT_API_BEGIN

struct latent_hook;
struct latent_frame; /* one call; valid until the callback returns */

/*
 * While a callback runs, its thread runs no other: hooked functions that it calls just run. It may
 * end by a throw, a longjmp or cancellation, but must not switch to another stack.
 */
typedef void latent_hook_fn(struct latent_frame *frame, void *data);

/* Saves only the integer arguments. The callback must leave vector registers and errno alone. */
#define LATENT_HOOK_FAST 0x1u
/* Saves every register, for ms_abi and preserve_all functions and for callers under -fipa-ra. */
#define LATENT_HOOK_FULL 0x2u
/* Selecting nothing is no error: the functions are in a module that is yet to be loaded. */
#define LATENT_HOOK_PENDING 0x4u

/*
 * A hook selects what @pattern matches and what @addresses lists, or with neither, all of @module.
 * @module narrows that down and @exclude takes away from it. Everything is copied.
 */
struct latent_hook_opts {
	size_t size LATENT_OPTIONAL;         /* sizeof(struct latent_hook_opts) */
	const char *pattern LATENT_OPTIONAL; /* "parse_*", "ns::Type::*", "open_*@libdb,close_*" */
	latent_hook_fn *on_entry LATENT_OPTIONAL;
	latent_hook_fn *on_exit LATENT_OPTIONAL;
	void *data LATENT_OPTIONAL;
	const char *exclude LATENT_OPTIONAL; /* a pattern */
	const char *module LATENT_OPTIONAL;  /* "libdb", "libdb.so.5", "prog,lib*" */
	const void *const *addresses LATENT_OPTIONAL;
	size_t address_count LATENT_OPTIONAL;
	/* Higher is earlier on entry and later on exit. Among equals, the older is. */
	int priority LATENT_OPTIONAL;
	unsigned int flags LATENT_OPTIONAL;
};

/*
 * Once this returns 0, every new call of a selected function runs the callbacks, also in modules
 * loaded later. *@hook is set before the first of them can run. On failure nothing has changed:
 *
 *	-EINVAL   bad options                  -E2BIG    an unknown opts->size
 *	-ENOENT   nothing matches              -ENODATA  names are needed, but a module is stripped
 *	-ENXIO    an address has no site       -EBUSY    a site cannot be patched while threads run
 *	-ENOMEM, -EACCES (code cannot be written), -EILSEQ (a debugger's breakpoint is on a site)
 */
int latent_hook_attach(const struct latent_hook_opts *opts, struct latent_hook **hook);

/*
 * Replaces the selection, in one batch, with that of @opts: its pattern, exclude, module, addresses
 * and LATENT_HOOK_PENDING. Functions in both selections miss no call. Errors are as above.
 */
int latent_hook_update(struct latent_hook *hook, const struct latent_hook_opts *opts);

/*
 * Ends and frees @hook. Once this returns 0, no other thread is in its callbacks or will enter
 * them. From inside a callback it may return -EDEADLK: the hook has ended, but another thread,
 * which may be waiting for the caller, is still in one of them.
 */
int latent_hook_detach(struct latent_hook *hook);

/* How many functions @hook is on now. */
int latent_hook_count(const struct latent_hook *hook, size_t *count);

/* The name of the function that holds @address, read from disk. -ENOENT, -ENODATA or -ERANGE. */
int latent_hook_name(const void *address, char *name, size_t size);

/*
 * Readies the sites of plain -fpatchable-function-entry=5 modules, now and as they load, so that
 * they can be hooked once threads exist. A module that calls latent_hook_attach() runs it at load.
 */
void latent_hook_prepare(void);

#define LATENT_FRAME_EXIT 0x1u
/* On exit: the function ended by jumping to another, and has no result yet. */
#define LATENT_FRAME_TAIL_CALL 0x2u
/* On entry: this call's return cannot be seen, so on_exit will not run. */
#define LATENT_FRAME_NO_EXIT 0x4u

unsigned int latent_frame_flags(const struct latent_frame *frame);
void *latent_frame_function(const struct latent_frame *frame);

/* The address that the function returns to. */
void *latent_frame_caller(const struct latent_frame *frame);

/* The caller's stack pointer: the same on entry and on exit, so it pairs the two. */
uintptr_t latent_frame_stack(const struct latent_frame *frame);

/*
 * Calling this runs the function without its hooks, for as long as its module is loaded. NULL only
 * under BTI, once 8,192 functions have been asked for.
 */
void *latent_frame_original(const struct latent_frame *frame);

/* The program's errno, which is otherwise put back after the callbacks. */
int latent_frame_errno(const struct latent_frame *frame);
int latent_frame_set_errno(struct latent_frame *frame, int value);

/*
 * On entry: return @value without running the function, or run @replacement in its place. The
 * remaining callbacks still run. The first decision stands: later ones get -EALREADY.
 */
int latent_frame_return(struct latent_frame *frame, uintptr_t value);
int latent_frame_redirect(struct latent_frame *frame, void *replacement);

enum latent_slot {
	LATENT_SLOT_ARG,            /* a word: the integer registers, then the stack */
	LATENT_SLOT_FLOAT_ARG,      /* the low 16 bytes of a vector register */
	LATENT_SLOT_RESULT,         /* a word; index 1 is the second half of a wide result */
	LATENT_SLOT_FLOAT_RESULT,   /* 16 bytes */
	LATENT_SLOT_RESULT_ADDRESS, /* on entry: where a result too large for registers goes */
};

/*
 * Where a value can be read and changed. NULL for arguments on exit, floats under LATENT_HOOK_FAST
 * and an index that the CPU lacks. On entry, results are zero and count for latent_frame_return().
 */
void *latent_frame_slot(struct latent_frame *frame, enum latent_slot kind, unsigned int index);

LATENT_API_END

/*
 * Typed access to the slots. Where there is none, reading gives 0 and writing -EINVAL. Integers and
 * floats are numbered apart, from 0: in f(int a, double b, int c), c is arg 1.
 *
 *	uintptr_t latent_frame_arg(frame, index);
 *	int latent_frame_set_arg(frame, index, uintptr_t value);
 *	double latent_frame_arg_double(frame, index);
 *	int latent_frame_set_arg_double(frame, index, double value);
 *	float latent_frame_arg_float(frame, index);
 *	int latent_frame_set_arg_float(frame, index, float value);
 *	uintptr_t latent_frame_result(frame);
 *	int latent_frame_set_result(frame, uintptr_t value);
 *	double latent_frame_result_double(frame);
 *	int latent_frame_set_result_double(frame, double value);
 *	float latent_frame_result_float(frame);
 *	int latent_frame_set_result_float(frame, float value);
 */

/* The rest is how those are made. */

#define LATENT_FRAME_ACCESS(type, get, set, kind, index, ...)                         \
	static inline LATENT_UNTRACED type latent_frame_##get(__VA_ARGS__)            \
	{                                                                             \
		const void *slot = latent_frame_slot(frame, kind, index);             \
		type value = 0;                                                       \
		if (slot)                                                             \
			__builtin_memcpy(&value, slot, sizeof(value));                \
		return value;                                                         \
	}                                                                             \
	static inline LATENT_UNTRACED int latent_frame_##set(__VA_ARGS__, type value) \
	{                                                                             \
		void *slot = latent_frame_slot(frame, kind, index);                   \
		if (slot)                                                             \
			__builtin_memcpy(slot, &value, sizeof(value));                \
		return slot ? 0 : -EINVAL;                                            \
	}

LATENT_FRAME_ACCESS(uintptr_t, arg, set_arg, LATENT_SLOT_ARG, index, struct latent_frame *frame,
                    unsigned int index)
LATENT_FRAME_ACCESS(double, arg_double, set_arg_double, LATENT_SLOT_FLOAT_ARG, index,
                    struct latent_frame *frame, unsigned int index)
LATENT_FRAME_ACCESS(float, arg_float, set_arg_float, LATENT_SLOT_FLOAT_ARG, index,
                    struct latent_frame *frame, unsigned int index)
LATENT_FRAME_ACCESS(uintptr_t, result, set_result, LATENT_SLOT_RESULT, 0,
                    struct latent_frame *frame)
LATENT_FRAME_ACCESS(double, result_double, set_result_double, LATENT_SLOT_FLOAT_RESULT, 0,
                    struct latent_frame *frame)
LATENT_FRAME_ACCESS(float, result_float, set_result_float, LATENT_SLOT_FLOAT_RESULT, 0,
                    struct latent_frame *frame)

#undef LATENT_FRAME_ACCESS

/* Makes latent_hook_prepare() a constructor of the module, only if the module attaches hooks. */
static inline LATENT_UNTRACED int latent_hook_attach_inline(const struct latent_hook_opts *opts,
                                                            struct latent_hook **hook)
{
	/* clang-format off */
	__asm__ volatile(".pushsection .init_array.00102, \"aw\", %init_array\n"
	                 ".balign " LATENT_STRING(__SIZEOF_POINTER__) "\n"
	                 ".dc.a latent_hook_prepare\n"
	                 ".popsection");
	/* clang-format on */
	return latent_hook_attach(opts, hook);
}
#define latent_hook_attach(...) latent_hook_attach_inline(__VA_ARGS__)

#endif
