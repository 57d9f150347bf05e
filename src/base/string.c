#include "base/string.h"

void bytes_copy(void *to, const void *from, size_t size)
{
	uint8_t *out = to;
	const uint8_t *in = from;

	if ((uintptr_t)to - (uintptr_t)from < size) {
		while (size--)
			out[size] = in[size];
		return;
	}
	for (; size >= sizeof(uint64_t); size -= sizeof(uint64_t)) {
		uint64_t word;

		__builtin_memcpy(&word, in, sizeof(word));
		__builtin_memcpy(out, &word, sizeof(word));
		in += sizeof(word);
		out += sizeof(word);
	}
	while (size--)
		*out++ = *in++;
}

void bytes_fill(void *to, uint8_t value, size_t size)
{
	for (uint8_t *out = to; size; size--)
		*out++ = value;
}

bool bytes_equal(const void *a, const void *b, size_t size)
{
	const uint8_t *left = a, *right = b;

	for (size_t i = 0; i < size; i++)
		if (left[i] != right[i])
			return false;
	return true;
}

size_t string_length(const char *string)
{
	size_t length = 0;

	while (string[length])
		length++;
	return length;
}

bool string_equal(const char *a, const char *b)
{
	while (*a && *a == *b)
		a++, b++;
	return *a == *b;
}

const char *string_after(const char *string, const char *prefix)
{
	while (*prefix)
		if (*string++ != *prefix++)
			return NULL;
	return string;
}

const char *string_find(const char *string, char letter)
{
	for (; *string; string++)
		if (*string == letter)
			return string;
	return NULL;
}

const char *string_find_last(const char *string, char letter)
{
	const char *last = NULL;

	for (; *string; string++)
		if (*string == letter)
			last = string;
	return last;
}

const char *path_last_part(const char *path)
{
	const char *slash = string_find_last(path, '/');

	return slash ? slash + 1 : path;
}

bool string_copy(char *to, size_t size, const char *from)
{
	if (!size)
		return false;
	while (*from && --size)
		*to++ = *from++;
	*to = '\0';
	return !*from;
}

static unsigned digit_value(char letter)
{
	char lower = (char)(letter | ('a' - 'A'));

	if (letter >= '0' && letter <= '9')
		return (unsigned)(letter - '0');
	return lower >= 'a' && lower <= 'f' ? (unsigned)(lower - 'a' + 10) : UINT8_MAX;
}

const char *string_to_number(const char *string, unsigned base, uint64_t *number)
{
	const char *at = string;
	uint64_t value = 0;

	for (; digit_value(*at) < base; at++)
		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit_value(*at), &value))
			return NULL;
	if (at == string)
		return NULL;
	*number = value;
	return at;
}

struct format_buffer {
	char *at, *last;
};

static void put_letter(struct format_buffer *out, char letter)
{
	if (out->at < out->last)
		*out->at++ = letter;
}

static void put_string(struct format_buffer *out, const char *string)
{
	for (string = string ? string : "(null)"; *string; string++)
		put_letter(out, *string);
}

static void put_unsigned(struct format_buffer *out, uint64_t number, unsigned base)
{
	char digits[20];
	size_t count = 0;

	do
		digits[count++] = "0123456789abcdef"[number % base];
	while (number /= base);
	while (count)
		put_letter(out, digits[--count]);
}

static void put_signed(struct format_buffer *out, int64_t number)
{
	if (number < 0)
		put_letter(out, '-');
	put_unsigned(out, number < 0 ? -(uint64_t)number : (uint64_t)number, 10);
}

size_t string_vformat(char *to, size_t size, const char *format, va_list arguments)
{
	if (!size)
		return 0;

	struct format_buffer out = { to, to + size - 1 };

	for (; *format; format++) {
		bool wide = false;

		if (*format != '%') {
			put_letter(&out, *format);
			continue;
		}
		for (format++; *format == 'l' || *format == 'z'; format++)
			wide = true;
		if (!*format)
			break;
		switch (*format) {
		case 's':
			put_string(&out, va_arg(arguments, const char *));
			break;
		case 'c':
			put_letter(&out, (char)va_arg(arguments, int));
			break;
		case 'p':
			put_string(&out, "0x");
			put_unsigned(&out, (uintptr_t)va_arg(arguments, void *), 16);
			break;
		case 'd':
			put_signed(&out, wide ? va_arg(arguments, long) : va_arg(arguments, int));
			break;
		case 'u':
		case 'x':
			put_unsigned(&out,
			             wide ? va_arg(arguments, unsigned long)
			                  : va_arg(arguments, unsigned),
			             *format == 'u' ? 10 : 16);
			break;
		default:
			put_letter(&out, *format);
		}
	}
	*out.at = '\0';
	return (size_t)(out.at - to);
}

size_t string_format(char *to, size_t size, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	size_t length = string_vformat(to, size, format, arguments);
	va_end(arguments);
	return length;
}
