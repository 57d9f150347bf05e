/* What <latent/tracepoint.h> does with a list of (type, name) pairs. Not for programs. */
#ifndef LATENT_ARGUMENT_H
#define LATENT_ARGUMENT_H

#include <latent/item.h>

/* The lists here start with a word that is ignored, so that none is empty. */
#define LATENT_COUNT(...) LATENT_COUNT_(__VA_ARGS__, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, )
#define LATENT_COUNT_(n, a, b, c, d, e, f, g, h, i, j, k, l, count, ...) count

/* m(number, type, name) for each pair, with @s between them. The numbers count down. */
#define LATENT_EACH(m, s, ...) \
	LATENT_JOIN(LATENT_EACH_, LATENT_COUNT(__VA_ARGS__))(m, s, __VA_ARGS__)
#define LATENT_APPLY(m, ...) m(__VA_ARGS__)
#define LATENT_EACH_0(m, s, n)
#define LATENT_EACH_1(m, s, n, a) LATENT_APPLY(m, 1, LATENT_UNWRAP a)
#define LATENT_EACH_2(m, s, n, a, ...) \
	LATENT_APPLY(m, 2, LATENT_UNWRAP a) s LATENT_EACH_1(m, s, n, __VA_ARGS__)
#define LATENT_EACH_3(m, s, n, a, ...) \
	LATENT_APPLY(m, 3, LATENT_UNWRAP a) s LATENT_EACH_2(m, s, n, __VA_ARGS__)
#define LATENT_EACH_4(m, s, n, a, ...) \
	LATENT_APPLY(m, 4, LATENT_UNWRAP a) s LATENT_EACH_3(m, s, n, __VA_ARGS__)
#define LATENT_EACH_5(m, s, n, a, ...) \
	LATENT_APPLY(m, 5, LATENT_UNWRAP a) s LATENT_EACH_4(m, s, n, __VA_ARGS__)
#define LATENT_EACH_6(m, s, n, a, ...) \
	LATENT_APPLY(m, 6, LATENT_UNWRAP a) s LATENT_EACH_5(m, s, n, __VA_ARGS__)
#define LATENT_EACH_7(m, s, n, a, ...) \
	LATENT_APPLY(m, 7, LATENT_UNWRAP a) s LATENT_EACH_6(m, s, n, __VA_ARGS__)
#define LATENT_EACH_8(m, s, n, a, ...) \
	LATENT_APPLY(m, 8, LATENT_UNWRAP a) s LATENT_EACH_7(m, s, n, __VA_ARGS__)
#define LATENT_EACH_9(m, s, n, a, ...) \
	LATENT_APPLY(m, 9, LATENT_UNWRAP a) s LATENT_EACH_8(m, s, n, __VA_ARGS__)
#define LATENT_EACH_10(m, s, n, a, ...) \
	LATENT_APPLY(m, 10, LATENT_UNWRAP a) s LATENT_EACH_9(m, s, n, __VA_ARGS__)
#define LATENT_EACH_11(m, s, n, a, ...) \
	LATENT_APPLY(m, 11, LATENT_UNWRAP a) s LATENT_EACH_10(m, s, n, __VA_ARGS__)
#define LATENT_EACH_12(m, s, n, a, ...) \
	LATENT_APPLY(m, 12, LATENT_UNWRAP a) s LATENT_EACH_11(m, s, n, __VA_ARGS__)

#ifdef __cplusplus
extern "C++" {
#include <type_traits>

template <typename Type, bool = std::is_enum<Type>::value> struct latent_kind_of {
	static const int value =
		std::is_same<Type, const char *>::value || std::is_same<Type, char *>::value
			? LATENT_KIND_STRING
		: std::is_pointer<Type>::value ? LATENT_KIND_POINTER
		: !std::is_arithmetic<Type>::value ||
				sizeof(typename std::conditional<std::is_arithmetic<Type>::value,
	                                                         Type, char>::type) > 8
			? LATENT_KIND_OPAQUE
		: std::is_floating_point<Type>::value ? LATENT_KIND_FLOAT
		: std::is_signed<Type>::value         ? LATENT_KIND_SIGNED
						      : LATENT_KIND_UNSIGNED;
};

template <typename Type>
struct latent_kind_of<Type, true> : latent_kind_of<typename std::underlying_type<Type>::type> {
};

/* An opaque argument may be a reference to a type that is incomplete. */
template <int kind, typename Type> struct latent_size_of {
	static const size_t value = sizeof(Type);
};

template <typename Type> struct latent_size_of<LATENT_KIND_OPAQUE, Type> {
	static const size_t value = 0;
};
}

#define LATENT_KIND(type) (latent_kind_of<std::decay_t<type>>::value)
#define LATENT_SIZE(type) (latent_size_of<LATENT_KIND(type), std::decay_t<type>>::value)
#define LATENT_ADDRESS(name) \
	const_cast<const void *>(reinterpret_cast<const volatile void *>(__builtin_addressof(name)))
#else
/* The comma turns an array into a pointer, as a parameter list does. */
#define LATENT_SAMPLE(type) ((void)0, *(__typeof__(type) *)0)
#define LATENT_SIZE(type) sizeof(__typeof__(LATENT_SAMPLE(type)))
#define LATENT_ADDRESS(name) ((const void *)&(name))
#define LATENT_POINTER_CLASS 5

/* clang-format off */
#define LATENT_KIND(type)                                                                     \
	_Generic(LATENT_SAMPLE(type),                                                         \
		char *: LATENT_KIND_STRING, const char *: LATENT_KIND_STRING,                 \
		float: LATENT_KIND_FLOAT, double: LATENT_KIND_FLOAT,                          \
		char: (char)-1 < 0 ? LATENT_KIND_SIGNED : LATENT_KIND_UNSIGNED,               \
		signed char: LATENT_KIND_SIGNED, unsigned char: LATENT_KIND_UNSIGNED,         \
		short: LATENT_KIND_SIGNED, unsigned short: LATENT_KIND_UNSIGNED,              \
		int: LATENT_KIND_SIGNED, unsigned: LATENT_KIND_UNSIGNED,                      \
		long: LATENT_KIND_SIGNED, unsigned long: LATENT_KIND_UNSIGNED,                \
		long long: LATENT_KIND_SIGNED, unsigned long long: LATENT_KIND_UNSIGNED,      \
		bool: LATENT_KIND_UNSIGNED,                                                   \
		default: __builtin_classify_type(*(__typeof__(type) *)0) == LATENT_POINTER_CLASS \
			? LATENT_KIND_POINTER : LATENT_KIND_OPAQUE)
/* clang-format on */
#endif

/* An argument as 64 bits: an integer extended, a float as a double's bits, anything opaque as 0. */
static LATENT_INLINE uint64_t latent_widen(const void *argument, size_t size, int kind)
{
	union {
		uint8_t u8;
		uint16_t u16;
		uint32_t u32;
		uint64_t u64;
		float f32;
		double f64;
	} as;

	if (kind == LATENT_KIND_OPAQUE)
		return 0;
	__builtin_memcpy(&as, argument, size < sizeof(as) ? size : sizeof(as));
	if (size >= sizeof(as))
		return as.u64;
	if (kind == LATENT_KIND_FLOAT) {
		double wide = LATENT_CAST(double, as.f32);

		as.f64 = wide;
		return as.u64;
	}

	uint64_t value = size == 1 ? as.u8 : size == 2 ? as.u16 : as.u32;
	uint64_t sign = kind == LATENT_KIND_SIGNED ? UINT64_C(1) << (8 * size - 1) : 0;

	return (value ^ sign) - sign;
}

#ifdef __cplusplus
#define LATENT_AS_PARAMETER(number, type, name) , std::enable_if_t<true, type> name
#else
#define LATENT_AS_PARAMETER(number, type, name) , __typeof__(type) name
#endif
#define LATENT_AS_ARGUMENT(number, type, name) , name
#define LATENT_AS_KIND(number, type, name) , LATENT_KIND(type)
#define LATENT_AS_NAME(number, type, name) "\0" #name
#define LATENT_AS_WIDE(number, type, name) \
	latent_widen(LATENT_ADDRESS(name), LATENT_SIZE(type), LATENT_KIND(type))
#define LATENT_AS_VALUE(number, type, name) LATENT_AS_WIDE(number, type, name),
#define LATENT_AS_USDT_FORMAT(number, type, name) "%n[size" #number "]@%[value" #number "]"
#define LATENT_AS_USDT_OPERAND(number, type, name)                              \
	, [size##number] "n"(LATENT_KIND(type) == LATENT_KIND_SIGNED ? 8 : -8), \
		[value##number] "r"(LATENT_AS_WIDE(number, type, name))

#endif
