#include "record/untraced.h"

#include "base/string.h"
#include "record/recorder.h"

static struct session_untraced *find_untraced(const struct session_untraced *like)
{
	struct session *header = recorder.map.header;
	uint32_t count = min(atomic_load(&header->untraced_count), SESSION_UNTRACED);

	for (struct session_untraced *each = header->untraced; count--; each++)
		if (each->times && each->reason == like->reason &&
		    bytes_equal(each->program, like->program, sizeof(like->program)))
			return each;
	return NULL;
}

_Atomic uint32_t *untraced_add(int pid, enum untraced_reason reason, const char *program)
{
	struct session *header = recorder.map.header;
	struct session_untraced wanted, *entry;
	size_t length = string_length(program), room = sizeof(wanted.program) - 1;
	_Atomic uint32_t *times;
	uint32_t at;

	bytes_fill(&wanted, 0, sizeof(wanted));
	wanted.pid = pid;
	wanted.reason = reason;
	string_copy(wanted.program, sizeof(wanted.program), program + length - min(length, room));
	entry = find_untraced(&wanted);
	if (!entry && (at = header->untraced_count++) < SESSION_UNTRACED) {
		entry = &header->untraced[at];
		bytes_copy(entry, &wanted, sizeof(wanted));
	}
	times = entry ? &entry->times : &header->untraced_beyond;
	++*times;
	return times;
}
