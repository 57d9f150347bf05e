#include "base/sandbox.h"

#include <errno.h>
#include <stdatomic.h>

#include "base/forward.h"
#include "base/memory.h"
#include "base/string.h"
#include "base/sys.h"
#include "common/glob.h"
#include "common/macros.h"
#include "common/seccomp.h"

#define NEXT_FILTER ','

/* Never freed, since any thread may be reading it. */
struct sandbox_filter {
	struct sandbox_filter *next;
	_Atomic size_t length; /* 0 once it is retracted */
	struct sock_filter code[];
};

/* Copies of the library share the acting one's. */
struct sandbox {
	struct sandbox_filter *_Atomic filters;
	atomic_bool closed;
};

static struct sandbox own, *sandbox = &own;

static struct sandbox *sandbox_get(void)
{
	FORWARD(sandbox_get);
	return &own;
}

bool sandbox_is_on(void)
{
	return sandbox->filters || sandbox->closed;
}

bool sandbox_allows(long number, const uint64_t arguments[6])
{
	for (const struct sandbox_filter *each = sandbox->filters; each; each = each->next) {
		size_t length = each->length;

		if (length &&
		    seccomp_judge(each->code, length, (int)number, arguments) == SECCOMP_HARMS)
			return false;
	}
	return !sandbox->closed;
}

void sandbox_close(void)
{
	sandbox->closed = true;
}

/* Without room to keep a filter, no call is known to be safe. */
static struct sandbox_filter *new_filter(size_t length)
{
	struct sandbox_filter *filter =
		memory_alloc(sizeof(*filter) + length * sizeof(*filter->code));

	if (filter)
		filter->length = length;
	else
		sandbox_close();
	return filter;
}

static void publish(struct sandbox_filter *filter)
{
	filter->next = sandbox->filters;
	while (!atomic_compare_exchange_weak(&sandbox->filters, &filter->next, filter))
		;
}

static bool is_readable(const void *start, size_t size)
{
	for (uintptr_t at = align_down((uintptr_t)start, SMALLEST_PAGE);
	     at < (uintptr_t)start + size; at += SMALLEST_PAGE)
		if (memory_compare(at, 0) == -EFAULT)
			return false;
	return start;
}

/* A server may install the same filter in each of a million threads. */
static bool is_known(const struct sock_fprog *program)
{
	for (const struct sandbox_filter *each = sandbox->filters; each; each = each->next)
		if (each->length == program->len &&
		    bytes_equal(each->code, program->filter, program->len * sizeof(*each->code)))
			return true;
	return false;
}

struct sandbox_filter *sandbox_add(const struct sock_fprog *program)
{
	struct sandbox_filter *filter;

	if (!is_readable(program, sizeof(*program)) || !program->len ||
	    program->len > BPF_MAXINSNS ||
	    !is_readable(program->filter, program->len * sizeof(*program->filter)) ||
	    is_known(program))
		return NULL;
	filter = new_filter(program->len);
	if (filter) {
		bytes_copy(filter->code, program->filter, program->len * sizeof(*filter->code));
		publish(filter);
	}
	return filter;
}

void sandbox_retract(struct sandbox_filter *filter)
{
	filter->length = 0;
}

static size_t put(char *text, size_t size, size_t at, char letter)
{
	if (at < size)
		text[at] = letter;
	return at + 1;
}

size_t sandbox_describe(char *text, size_t size)
{
	size_t at = 0;

	for (const struct sandbox_filter *each = sandbox->filters; each; each = each->next) {
		const uint8_t *byte = (const void *)each->code;
		size_t count = each->length * sizeof(*each->code);

		for (size_t i = 0; i < 2 * count; i++)
			at = put(text, size, at,
			         "0123456789abcdef"[byte[i / 2] >> (i % 2 ? 0 : 4) & 15]);
		if (count)
			at = put(text, size, at, NEXT_FILTER);
	}
	return at;
}

const char *sandbox_skip(const char *text)
{
	for (const char *at = text; hex_number(at, 1) >= 0 || *at == NEXT_FILTER; at++)
		if (*at == NEXT_FILTER)
			text = at + 1;
	return text;
}

/* Returns what follows the filter at @text, or NULL if there is none. */
static const char *inherit_filter(const char *text)
{
	struct sandbox_filter *filter;
	size_t count = 0;

	while (hex_number(text + 2 * count, 2) >= 0)
		count++;
	if (!count || count % sizeof(*filter->code) || text[2 * count] != NEXT_FILTER)
		return NULL;
	filter = new_filter(count / sizeof(*filter->code));
	if (!filter)
		return NULL;
	for (size_t i = 0; i < count; i++)
		((uint8_t *)filter->code)[i] = (uint8_t)hex_number(text + 2 * i, 2);
	publish(filter);
	return text + 2 * count + 1;
}

void sandbox_start(const char *inherited)
{
	sandbox = sandbox_get();
	if (!sandbox->filters)
		while (inherited)
			inherited = inherit_filter(inherited);
}
