/*
 * How keys, calls and tracepoints are named, for the runtime and for tools. The layouts are ABI.
 *
 * The tables LATENT_NOTE_KEYS, _CALLS and _TRACEPOINTS hold items of different sizes: a struct
 * latent_item, then text. A word of zero where an item would start is a hole of four bytes. All but
 * `object` can be read from the file as it is, without relocation.
 */
#ifndef LATENT_ITEM_H
#define LATENT_ITEM_H

#include <latent/module.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The large code model lets no table refer to a variable by a 32-bit offset. */
#if !defined(LATENT_FALLBACK) && \
	(defined(__code_model_large__) || defined(__AARCH64_CMODEL_LARGE__))
#define LATENT_FALLBACK 1
#endif

/* With LATENT_FALLBACK, keys, calls and tracepoints are plain C and no code is patched for them. */
#if !defined(LATENT_FALLBACK) && defined(__x86_64__) && defined(__LP64__)
#include <latent/arch/x86_64/branch.h>
#elif !defined(LATENT_FALLBACK) && defined(__AARCH64EL__) && defined(__LP64__)
#include <latent/arch/aarch64/branch.h>
#elif !defined(LATENT_FALLBACK)
#define LATENT_FALLBACK 1
#endif

#define LATENT_ITEM_VERSION 1
#define LATENT_MAX_ARGUMENTS 12

/* The kind of a tracepoint's argument. */
enum latent_kind {
	LATENT_KIND_OPAQUE, /* a struct, or a number wider than 64 bits: probes alone see it */
	LATENT_KIND_SIGNED,
	LATENT_KIND_UNSIGNED,
	LATENT_KIND_FLOAT,
	LATENT_KIND_POINTER,
	LATENT_KIND_STRING,
};

/* The text is the name and then each argument's, all terminated. A tracepoint is "db:query". */
struct latent_item {
	uint32_t size;                               /* with the text; a multiple of four */
	uint8_t initial;                             /* a key starts on, or a call with a target */
	uint8_t arguments[1 + LATENT_MAX_ARGUMENTS]; /* how many, then the kind of each */
	uint8_t reserved[6];
	void *object; /* a struct latent_key, latent_call or latent_tracepoint */
};

#define LATENT_UNWRAP(...) __VA_ARGS__
#define LATENT_JOIN(a, b) LATENT_JOIN_(a, b)
#define LATENT_JOIN_(a, b) a##b

#ifdef __cplusplus
#define LATENT_EXTERN extern "C"
#else
#define LATENT_EXTERN extern
#endif

/* A reference that the linker can see before link-time optimisation, unlike those in assembly. */
#define LATENT_NEED(symbol)                                                     \
	static __typeof__(symbol) *const LATENT_JOIN(latent_need_, __COUNTER__) \
		__attribute__((used)) = &(symbol)

/* @arguments is a list in parentheses. */
#define LATENT_ITEM(id, type, table, object, initial, arguments, text)                    \
	__asm__(LATENT_TABLE_ASM(type, LATENT_ITEM_VERSION, table, "aw", 8)               \
	                LATENT_TABLE_KEEP_ASM(table));                                    \
	LATENT_NEED(latent_module_init);                                                  \
	static struct {                                                                   \
		struct latent_item item;                                                  \
		char names[sizeof(text)];                                                 \
	} id LATENT_TABLE_ENTRY(table) = {                                                \
		{ sizeof(id), initial, { LATENT_UNWRAP arguments }, { 0 }, object }, text \
	}

#endif
