#include "record/peek.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/memory.h"
#include "base/string.h"
#include "base/sys.h"
#include "common/macros.h"
#include "trace/format.h"

/*
 * Copies from within one page. The kernel does the reading, so another thread may unmap the page at
 * any moment. Where it will not, as in an emulator, it is only asked whether the page is there.
 */
static bool peek(void *to, uintptr_t from, size_t size)
{
	static _Atomic bool refused;

	if (!refused) {
		long self = sys(gettid);
		long result = sys(process_vm_readv, self, (&(struct iovec){ to, size }), 1,
		                  (&(struct iovec){ (void *)from, size }), 1, 0);

		if (result != -ENOSYS && result != -EPERM && result != -EACCES)
			return result == (long)size;
		refused = true;
	}
	switch (memory_compare(align_down(from, sizeof(uint32_t)), 0)) {
	case 0:
	case -EAGAIN:
		bytes_copy(to, (const void *)from, size);
		return true;
	default:
		return false;
	}
}

uint64_t peek_word(uintptr_t address)
{
	uint64_t word = 0;

	peek(&word, address, sizeof(word));
	return word;
}

uint64_t peek_string(char **to, size_t room, uintptr_t string)
{
	size_t length = 0, known = 0;
	char *copy = *to;

	if (!string)
		return TRACE_STRING_NULL;
	for (;; length++) {
		if (length == known) {
			uintptr_t at = string + known;
			size_t size = min(room + 1 - known, SMALLEST_PAGE - at % SMALLEST_PAGE);

			if (!peek(copy + known, at, size))
				break;
			known += size;
		}
		if (!copy[length] || length == room)
			break;
	}
	if (!known)
		return TRACE_STRING_UNREADABLE;
	*to += length;
	return length < known && !copy[length] ? length : length | TRACE_STRING_CUT;
}
