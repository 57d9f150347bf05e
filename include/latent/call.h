/*
 * Static calls: function pointers that are called by direct branches.
 *
 *	LATENT_DEFINE_CALL(checksum, checksum_plain);
 *
 *	sum = latent_call(checksum)(data, size);
 *	latent_call_update(checksum, checksum_simd);
 *
 * Calling is safe anywhere. Updating and waiting are safe from threads and after fork(), but not in
 * signal handlers. A call's name is global, as a C function's is, even inside a C++ namespace.
 */
#ifndef LATENT_CALL_H
#define LATENT_CALL_H

#include <latent/grace.h>
#include <latent/item.h>

typedef void (*latent_function)(void);

/* Private to the library and its tools. The layout is ABI. */
struct latent_call {
	latent_function jump;   /* the target, or a function that does nothing */
	latent_function target; /* may be NULL */
};

/* @like is a function or a function type. The definition must be there at link time. */
#define LATENT_DECLARE_CALL(name, like)                      \
	typedef __typeof__(like) name##_latent_type;         \
	LATENT_EXTERN struct latent_call name##_latent_call; \
	LATENT_NEED(name##_latent_call);                     \
	LATENT_TRAMPOLINE(name##_latent_trampoline, name##_latent_type, #name, #name "_latent_call")

/* At file scope. The call has the type of its first target. */
#define LATENT_DEFINE_CALL(name, first) LATENT_CALL_DEFINITION(name, *(first), first, 1)

/* A null target does nothing. An integer or pointer result is 0, and any other is undefined. */
#define LATENT_DEFINE_NULL_CALL(name, like) \
	LATENT_CALL_DEFINITION(name, like, latent_call_nothing, 0)

/* The function to call: follow it with the arguments. */
#define latent_call(name) \
	LATENT_CALLEE(name##_latent_trampoline, name##_latent_type, name##_latent_call)

/*
 * Every call reaches the old target or the new one, and those that start after this returns reach
 * the new one. @target may be NULL; one of another type does not compile. Returns 0, or a negative
 * errno with nothing changed.
 */
#define latent_call_update(name, target) \
	latent_call_retarget(&name##_latent_call, LATENT_CHECKED(name##_latent_type, target))

/* The present target, or NULL. */
#define latent_call_target(name)                 \
	LATENT_REINTERPRET(name##_latent_type *, \
	                   __atomic_load_n(&name##_latent_call.target, __ATOMIC_ACQUIRE))

/* As latent_call(name)(...), at the price of a few stores, for latent_call_wait() to wait for. */
#define latent_call_guarded(name, ...)                                                          \
	__extension__({                                                                         \
		LATENT_GRACE_SECTION(&name##_latent_call);                                      \
		LATENT_CALLEE(name##_latent_trampoline, name##_latent_type, name##_latent_call) \
		(__VA_ARGS__);                                                                  \
	})

/*
 * After an update, waits until no other thread is on its way to the old target or inside it by a
 * guarded call. Once it returns 0, the old target may be unloaded. -EDEADLK: two threads waited for
 * each other. -ETIMEDOUT: a call has lasted ten seconds, or was left by longjmp() unseen.
 */
#define latent_call_wait(name) latent_call_drain(&name##_latent_call)

/* The rest is what those expand to. */

LATENT_API_BEGIN
int latent_call_retarget(struct latent_call *call, latent_function target);
int latent_call_drain(struct latent_call *call);
long latent_call_nothing(void);
LATENT_API_END

#define LATENT_CALL_DEFINITION(name, like, jump, is_target)                                       \
	LATENT_DECLARE_CALL(name, like);                                                          \
	struct latent_call name##_latent_call                                                     \
		__attribute__((used)) = { LATENT_REINTERPRET(latent_function, jump),              \
		                          (is_target) ? LATENT_REINTERPRET(latent_function, jump) \
		                                      : LATENT_NULL };                            \
	LATENT_ITEM(latent_call_item_##name, LATENT_NOTE_CALLS, "latent_calls",                   \
	            &name##_latent_call, is_target, (0), #name)

/* @function as a latent_function, if it is a @type or NULL. */
#ifdef __cplusplus
extern "C++" template <typename Type> LATENT_INLINE latent_function latent_checked(Type *function)
{
	return reinterpret_cast<latent_function>(function);
}
#define LATENT_CHECKED(type, function) latent_checked<type>(function)
#else
#define LATENT_CHECKED(type, function) \
	_Generic(1 ? (function) : (type *)0, type * : (latent_function)(function))
#endif

#define LATENT_TRAMPOLINE_VERSION 1

/* An entry of LATENT_NOTE_TRAMPOLINES. Offsets count from their own address; a hole is all zero. */
struct latent_trampoline {
	struct latent_call *call;
	int32_t code;    /* a jump to the target, or to one of these two: */
	int32_t far;     /* jumps through call->jump, as in the file */
	int32_t nothing; /* returns 0 */
	uint32_t reserved;
};

#ifdef LATENT_FALLBACK
#define LATENT_TRAMPOLINE(function, type, name, call) struct latent_no_trampoline
#define LATENT_CALLEE(function, type, call) \
	LATENT_REINTERPRET(type *, __atomic_load_n(&(call).jump, __ATOMIC_ACQUIRE))
#else
/* Each module has its own, so that no call goes through the PLT. */
#define LATENT_TRAMPOLINE(function, type, name, call)                                \
	LATENT_ANY_RESULT(LATENT_EXTERN type function __asm__("__latent_call_" name) \
	                          __attribute__((visibility("hidden")));)            \
	__asm__(LATENT_TRAMPOLINE_ASM("__latent_call_" name, call))
#define LATENT_CALLEE(function, type, call) (function)

/* clang-format off */
/* A trampoline has C's linkage, and may return a class all the same. */
#if defined(__clang__) && defined(__cplusplus)
#define LATENT_ANY_RESULT(...)                                          \
	_Pragma("clang diagnostic push")                                \
	_Pragma("clang diagnostic ignored \"-Wreturn-type-c-linkage\"") \
	__VA_ARGS__                                                     \
	_Pragma("clang diagnostic pop")
#else
#define LATENT_ANY_RESULT(...) __VA_ARGS__
#endif

#define LATENT_TRAMPOLINE_ASM(symbol, call)                                             \
	LATENT_TABLE_ASM(LATENT_NOTE_TRAMPOLINES, LATENT_TRAMPOLINE_VERSION,            \
	                 "latent_trampolines", "aw", 24)                                \
	".ifndef .L" symbol "\n"                                                        \
	".pushsection .text." symbol ", \"axG\", @progbits, " symbol ", comdat\n"       \
	".weak " symbol "\n"                                                            \
	".hidden " symbol "\n"                                                          \
	".type " symbol ", @function\n"                                                 \
	LATENT_ARCH_TRAMPOLINE_ALIGN                                                    \
	symbol ":\n"                                                                    \
	".cfi_startproc\n"                                                              \
	LATENT_ARCH_LANDING_PAD                                                         \
	".L" symbol ":\n"                                                               \
	LATENT_ARCH_JUMP_NEXT                                                           \
	".L" symbol ".far:\n"                                                           \
	LATENT_ARCH_JUMP_THROUGH(".L" symbol ".entry")                                  \
	".L" symbol ".nothing:\n"                                                       \
	LATENT_ARCH_RETURN_ZERO                                                         \
	".cfi_endproc\n"                                                                \
	".size " symbol ", . - " symbol "\n"                                            \
	".popsection\n"                                                                 \
	".pushsection latent_trampolines, \"awG\", @progbits, " symbol ", comdat\n"     \
	".balign 8\n"                                                                   \
	".L" symbol ".entry:\n"                                                         \
	".quad " call "\n"                                                              \
	".long .L" symbol " - .\n"                                                      \
	".long .L" symbol ".far - .\n"                                                  \
	".long .L" symbol ".nothing - .\n"                                              \
	".long 0\n"                                                                     \
	".popsection\n"                                                                 \
	".endif\n"
/* clang-format on */
#endif

#endif
