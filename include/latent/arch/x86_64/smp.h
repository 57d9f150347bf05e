/* SMP locks on x86-64. Include <latent/smp.h>. */
#ifndef LATENT_ARCH_SMP_H
#define LATENT_ARCH_SMP_H

/* For your own asm statements, in place of "lock; ". An entry is the prefix's relative address. */
/* clang-format off */
#define LATENT_LOCK_PREFIX                                                     \
	LATENT_TABLE_ASM(LATENT_NOTE_SMP_LOCKS, 1, "latent_smp_locks", "a", 4) \
	".pushsection latent_smp_locks, \"a?\", \"progbits\"\n"                \
	".balign 4\n"                                                          \
	"7741: .long 7740f - .\n"                                              \
	".popsection\n"                                                        \
	".reloc ., R_X86_64_NONE, 7741b\n" /* for --gc-sections */             \
	"7740: lock; "
/* clang-format on */

/* The type of *@object without its qualifiers. */
#ifdef __cplusplus
extern "C++" template <typename T> T latent_smp_value_(const volatile T *);
#define LATENT_SMP_TYPE_(object) decltype(latent_smp_value_(object))
#define LATENT_SMP_VALUE_(object, value) (LATENT_SMP_TYPE_(object)(value))
#else
#define LATENT_SMP_TYPE_(object) __typeof__(((void)0, *(object)))
#define LATENT_SMP_VALUE_(object, value) ((LATENT_SMP_TYPE_(object))(value))
#endif

/* The register operand gives the size. `inline`, or the table would count against inlining. */
#define LATENT_SMP_UPDATE_(instruction, object, value)                                            \
	__extension__({                                                                           \
		__asm__ __volatile__ __inline__(LATENT_LOCK_PREFIX instruction " {%1, %0|%0, %1}" \
		                                : "+m"(*(object))                                 \
		                                : "r"(LATENT_SMP_VALUE_(object, value))           \
		                                : "memory", "cc");                                \
	})

#define latent_smp_add(object, value) LATENT_SMP_UPDATE_("add", object, value)
#define latent_smp_sub(object, value) LATENT_SMP_UPDATE_("sub", object, value)
#define latent_smp_and(object, value) LATENT_SMP_UPDATE_("and", object, value)
#define latent_smp_or(object, value) LATENT_SMP_UPDATE_("or", object, value)
#define latent_smp_xor(object, value) LATENT_SMP_UPDATE_("xor", object, value)

#define latent_smp_fetch_add(object, value)                                               \
	__extension__({                                                                   \
		LATENT_SMP_TYPE_(object) latent_old_ = LATENT_SMP_VALUE_(object, value);  \
		__asm__ __volatile__ __inline__(LATENT_LOCK_PREFIX "xadd {%1, %0|%0, %1}" \
		                                : "+m"(*(object)), "+r"(latent_old_)      \
		                                :                                         \
		                                : "memory", "cc");                        \
		latent_old_;                                                              \
	})

#define latent_smp_compare_exchange(object, expected, desired)                               \
	__extension__({                                                                      \
		LATENT_SMP_TYPE_(object) *latent_expected_ = (expected);                     \
		LATENT_SMP_TYPE_(object) latent_seen_ = *latent_expected_;                   \
		bool latent_same_;                                                           \
		__asm__ __volatile__ __inline__(LATENT_LOCK_PREFIX "cmpxchg {%3, %0|%0, %3}" \
		                                : "+m"(*(object)), "+a"(latent_seen_),       \
		                                  "=@ccz"(latent_same_)                      \
		                                : "r"(LATENT_SMP_VALUE_(object, desired))    \
		                                : "memory");                                 \
		if (!latent_same_)                                                           \
			*latent_expected_ = latent_seen_;                                    \
		latent_same_;                                                                \
	})

#endif
