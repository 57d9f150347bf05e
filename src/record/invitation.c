#include "record/invitation.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include "base/env.h"
#include "base/forward.h"
#include "base/sandbox.h"
#include "base/string.h"
#include "base/sys.h"
#include "record/lifetime.h"
#include "record/recorder.h"
#include "record/ring.h"
#include "record/untraced.h"

static struct invitation invitation;

/*
 * Some programs find the auxiliary vector by walking past the end of their environment. The two
 * words that fall vacant become an entry of that vector which means nothing.
 */
static const char *take_hidden(void)
{
	char **entries = env_entries();
	const char *text;
	size_t count = 0;

	while (entries && entries[count])
		count++;
	if (count < 2 || !string_after(entries[count - 2], PRELOAD_VARIABLE "="))
		return NULL;
	text = string_after(entries[count - 1], FOLLOW_VARIABLE "=");
	if (text) {
		entries[count - 2] = NULL;
		entries[count - 1] = (char *)AT_IGNORE;
	}
	return text ? sandbox_skip(text) : NULL;
}

const struct invitation *invitation_accept(void)
{
	const char *text = take_hidden() ?: env_get(SESSION_VARIABLE);
	uint64_t fields[SESSION_FIELDS];

	if (!text || !string_copy(invitation.text, sizeof(invitation.text), text))
		return NULL;
	text = invitation.text;
	for (size_t i = 0; i < SESSION_FIELDS; i++) {
		text = string_to_number(text, 10, &fields[i]);
		if (!text || *text++ != ':')
			return NULL;
	}
	invitation.id = (int)fields[SESSION_FIELD_ID];
	invitation.cookie = fields[SESSION_FIELD_COOKIE];
	string_format(invitation.arena, sizeof(invitation.arena), "/proc/%u/fd/%u",
	              (unsigned)fields[SESSION_FIELD_PID], (unsigned)fields[SESSION_FIELD_FD]);
	invitation.library = text;
	return &invitation;
}

static long map_segment(size_t *size)
{
	struct shmid_ds segment;

	segment.shm_segsz = 0;
	if (invitation.id >= 0)
		sys(shmctl, invitation.id, IPC_STAT, &segment);
	*size = segment.shm_segsz;
	return *size < sizeof(struct session) ? -EINVAL : sys(shmat, invitation.id, NULL, 0);
}

/* The path may lead anywhere by now, and to open a device is not harmless. */
static long map_descriptor(size_t *size)
{
	struct stat file;
	long fd, address;

	file.st_mode = 0;
	sys(newfstatat, AT_FDCWD, invitation.arena, &file, 0);
	if (!S_ISREG(file.st_mode) || file.st_nlink ||
	    (size_t)file.st_size < sizeof(struct session))
		return -EINVAL;
	*size = (size_t)file.st_size;
	fd = sys(openat, AT_FDCWD, invitation.arena, O_RDWR | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return fd;
	address = sys(mmap, NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	sys(close, fd);
	return address;
}

/* What seemed static may have loaded a program by itself, as valgrind and emulators do. */
static void prove_traced(struct session *header)
{
	uint32_t count = min(atomic_load(&header->untraced_count), SESSION_UNTRACED);

	for (struct session_untraced *each = header->untraced; count--; each++)
		if (each->reason == UNTRACED_STATIC && each->times && each->pid == sys(getpid))
			each->times--;
}

void *invitation_map(size_t *size)
{
	static long (*const ways[])(size_t * size) = { map_segment, map_descriptor };

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		long address = ways[i](size);

		if (sys_failed(address))
			continue;
		/* The variable may have outlived its recording, and lead to another's. */
		if (((const struct session *)address)->cookie == invitation.cookie) {
			sys(madvise, address, *size, MADV_DONTDUMP);
			invitation.size = *size;
			prove_traced((struct session *)address);
			return (void *)address;
		}
		sys(munmap, address, *size);
	}
	return NULL;
}

const struct invitation *invitation_get(void)
{
	FORWARD(invitation_get);
	return invitation.library ? &invitation : NULL;
}

bool invitation_stands(void)
{
	FORWARD(invitation_stands);
	return invitation.size && epoch_is_on(recorder.epoch) &&
	       recorder.cookie == invitation.cookie && recorder_is_alive();
}

_Atomic uint32_t *invitation_declined(int pid, enum untraced_reason reason, const char *program)
{
	FORWARD(invitation_declined, pid, reason, program);
	return invitation_stands() ? untraced_add(pid, reason, program) : NULL;
}

bool invitation_reserves(uintptr_t address)
{
	FORWARD(invitation_reserves, address);
	return address - (uintptr_t)recorder.map.header < invitation.size;
}

void invitation_withdraw(enum untraced_reason reason)
{
	FORWARD(invitation_withdraw, reason);
	if (invitation_declined(recorder_process.pid, reason, program_invocation_name))
		recorder_stop();
}

void invitation_leave(enum untraced_reason reason)
{
	FORWARD(invitation_leave, reason);
	if (invitation_declined(recorder_process.pid, reason, program_invocation_name))
		record_end_early();
}

void invitation_share_thread(void)
{
	FORWARD(invitation_share_thread);
	ring_reserve();
}
