/*
 * Static keys: conditions that are tested by a NOP or a jump, and changed by patching the code.
 *
 *	LATENT_DEFINE_KEY(verbose, false);
 *
 *	if (latent_unlikely(verbose))
 *		...
 *	latent_key_enable(&verbose);
 *
 * A key has a switch and a count of references, and is on if either is. Testing it is safe
 * anywhere. The functions are safe from threads and after fork(), but not in signal handlers. When
 * one returns 0, every thread sees the change; when one fails, nothing has changed.
 */
#ifndef LATENT_KEY_H
#define LATENT_KEY_H

#include <latent/item.h>

/* Private to the library and its tools: the parts of a key's state. */
#define LATENT_KEY_SWITCH 1U
#define LATENT_KEY_REFERENCE 2U

/* Private to the library and its tools. The layout is ABI. */
struct latent_key {
	uint32_t state;  /* the switch, plus the references */
	uint32_t staged; /* what a change in progress will make of it */
	uint32_t flags;
	uint32_t reserved;
};

/* Private to the headers. */
#define LATENT_KEY_INIT(on)                                                      \
	{                                                                        \
		(on) ? LATENT_KEY_SWITCH : 0, (on) ? LATENT_KEY_SWITCH : 0, 0, 0 \
	}

/* In a header, for a key that other files test or change. */
#define LATENT_DECLARE_KEY(name) extern struct latent_key name

/* At file scope. Put `static` in front for a key that is private to the file. */
#define LATENT_DEFINE_KEY(name, on)                                                                \
	struct latent_key name = LATENT_KEY_INIT(on);                                              \
	LATENT_ITEM(latent_key_item_##name, LATENT_NOTE_KEYS, "latent_keys", &(name), !!(on), (0), \
	            #name)

/* Both are true if the key is on. They differ in which outcome is the NOP and falls through. */
#define latent_unlikely(key) __builtin_expect(LATENT_KEY_TEST(key, &(key), 1), 0)
#define latent_likely(key) __builtin_expect(LATENT_KEY_TEST(key, &(key), 0), 1)

struct latent_key_change {
	struct latent_key *key;
	bool on;
};

struct latent_key_info {
	struct latent_key *key;
	const char *name;
	const char *module; /* the path of the one that defines it */
	bool on;
};

LATENT_API_BEGIN

/* Set the switch. -ESTALE: a site holds other bytes than it should, such as a breakpoint. */
int latent_key_enable(struct latent_key *key);
int latent_key_disable(struct latent_key *key);

/* Take and drop a reference. -ERANGE: there is none to drop, or there are too many. */
int latent_key_inc(struct latent_key *key);
int latent_key_dec(struct latent_key *key);

/* Sets many switches in one batch. */
int latent_key_set_many(const struct latent_key_change *changes, size_t count);

/*
 * Sets the switch of each key whose name matches a glob, or NAME@MODULE, in one batch. A pattern
 * with a colon matches tracepoints. -ENOENT: nothing matches.
 */
int latent_key_set_matching(const char *pattern, bool on);

/*
 * Calls @visit for each key that matches; NULL matches all. No lock is held, so it may change keys.
 * Stops at the first result other than 0, and returns that.
 */
int latent_key_list(const char *pattern,
                    int (*visit)(const struct latent_key_info *info, void *data), void *data);

LATENT_API_END

/* The state by a load, for a key that is only known at run time. Safe anywhere. */
static LATENT_INLINE bool latent_key_enabled(const struct latent_key *key)
{
	return __atomic_load_n(&key->state, __ATOMIC_ACQUIRE) != 0;
}

/* The rest is how a test is compiled. */

#define LATENT_KEY_SITE_VERSION 1

/* An entry of LATENT_NOTE_KEY_SITES. Offsets count from their own address; a hole is all zero. */
struct latent_key_site {
	int32_t code;
	int32_t target;
	int32_t key;        /* to a pointer to the key, which may be in another module */
	uint32_t jump_when; /* 1: the site is a jump while the key is on; 0: while it is off */
};

/*
 * "o" and "?" make the entry go wherever the linker sends the code. The code refers to its entry so
 * that functions which differ only in their keys are not folded into one.
 */
/* clang-format off */
#define LATENT_KEY_SITE(pointer, jump_when, label)                                        \
	__asm__ __inline__ goto(                                                          \
		LATENT_LINKED_TABLE_ASM(LATENT_NOTE_KEY_SITES, LATENT_KEY_SITE_VERSION,   \
		                        "latent_key_sites", 16)                           \
		".Llatent_test%=:\n"                                                      \
		LATENT_ARCH_REFER(".Llatent_row%=")                                       \
		LATENT_ARCH_NOP                                                           \
		".pushsection latent_key_sites, \"ao?\", @progbits, .Llatent_test%=\n"    \
		".balign 4\n"                                                             \
		".Llatent_row%=:\n"                                                       \
		".long .Llatent_test%= - .\n"                                             \
		".long %l2 - .\n"                                                         \
		".long " LATENT_ARCH_SYMBOL_0 " - .\n"                                    \
		".long %c1\n"                                                             \
		".popsection\n"                                                           \
		: : LATENT_ARCH_SYMBOL(pointer), "n"(jump_when) : "cc" : label)
/* clang-format on */

/* @object is the variable that starts with @key. */
#ifdef LATENT_FALLBACK
#define LATENT_KEY_TEST(object, key, jump_when) latent_key_enabled(key)
#elif defined(__cplusplus)
extern "C++" {
template <typename Type, Type *object>
struct __attribute__((visibility("hidden"))) latent_key_user {
	static Type *const pointer;

	template <bool jump_when> static LATENT_INLINE bool test()
	{
		LATENT_KEY_SITE(&pointer, jump_when ? 1 : 0, jumped);
		return !jump_when;
jumped:
		return jump_when;
	}
};

template <typename Type, Type *object> Type *const latent_key_user<Type, object>::pointer = object;
}

#define LATENT_KEY_TEST(object, key, jump_when) \
	((void)sizeof(latent_key_enabled(key)), \
	 latent_key_user<__typeof__(object), &object>::template test<jump_when>())
#else
#define LATENT_KEY_TEST(object, key, jump_when)                           \
	__extension__({                                                   \
		__label__ latent_jumped_;                                 \
		static const struct latent_key *const latent_key_ = key;  \
		bool latent_on_ = !(jump_when);                           \
		LATENT_KEY_SITE(&latent_key_, jump_when, latent_jumped_); \
		if (0) {                                                  \
latent_jumped_:                                                           \
			latent_on_ = jump_when;                           \
		}                                                         \
		latent_on_;                                               \
	})
#endif

#endif
