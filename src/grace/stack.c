#include "grace/stack.h"

#include <errno.h>

#include <latent/grace.h>

#include "base/memory.h"
#include "base/string.h"
#include "base/sys.h"

#define LARGEST_STACK (64UL << 20)

bool stack_canary_is_gone(uintptr_t canary)
{
	long result = memory_compare(canary, LATENT_GRACE_CANARY);

	return result == -EAGAIN || result == -EFAULT;
}

/* Two stacks have a guard page or a hole between them. */
bool stack_is_above(uintptr_t pointer, uintptr_t canary)
{
	if (pointer <= canary || pointer - canary > LARGEST_STACK)
		return false;
	for (uintptr_t at = canary; at < pointer; at += page_size())
		if (memory_compare(at, 0) == -EFAULT)
			return false;
	return true;
}

/* The file holds "running", or numbers of which the last two are the stack pointer and the pc. */
uintptr_t stack_pointer_of(int tid)
{
	char path[48], text[256], *space;
	uint64_t pointer;

	string_format(path, sizeof(path), "/proc/self/task/%d/syscall", tid);
	if (!sys_read_text(path, text, sizeof(text)))
		return 0;
	space = (char *)string_find_last(text, ' ');
	if (!space)
		return 0;
	*space = '\0';
	space = (char *)string_find_last(text, 'x');
	return space && string_to_number(space + 1, 16, &pointer) ? (uintptr_t)pointer : 0;
}
