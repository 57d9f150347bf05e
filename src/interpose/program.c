#include "interpose/program.h"

#include <errno.h>
#include <fcntl.h>
#include <latent/note.h>
#include <link.h>
#include <linux/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/env.h"
#include "base/sandbox.h"
#include "base/string.h"
#include "base/sys.h"
#include "interpose/limits.h"

#define MAX_INTERPRETERS 4
#define MAX_DESCRIPTION (120U << 10) /* the kernel takes variables of up to 128 KB */
#define MAX_SEGMENTS 64U

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

static bool may(int access, const char *path)
{
	long result = sys(faccessat, AT_FDCWD, path, access);

	if (result == -ENOSYS) {
		result = sys(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
		if (result >= 0)
			sys(close, result);
	}
	return result >= 0;
}

static bool reaches_arena(const struct invitation *invitation)
{
	long user = sys(geteuid);
	struct shmid_ds segment;

	bytes_fill(&segment, 0, sizeof(segment));
	if (invitation->id >= 0 &&
	    sandbox_allows(SYS_shmat, (const uint64_t[6]){ (uint64_t)invitation->id }))
		sys(shmctl, invitation->id, IPC_STAT, &segment);
	/* Capabilities that let another user in will not outlast the exec. */
	if (segment.shm_segsz == invitation->size && (!user || segment.shm_perm.uid == user))
		return true;
	return may(R_OK | W_OK, invitation->arena);
}

enum untraced_reason process_obstacle(const struct invitation *invitation)
{
	if (sandbox_describe(NULL, 0) > MAX_DESCRIPTION)
		return UNTRACED_SECCOMP;
	if (!may(R_OK, invitation->library))
		return UNTRACED_NO_LIBRARY;
	if (!limits_leave_room(invitation))
		return UNTRACED_LIMITS;
	if (invitation_stands() && !reaches_arena(invitation))
		return UNTRACED_NO_ARENA;
	return UNTRACED_NOT;
}

/* What cannot be read is zero. */
static void read_at(long fd, void *to, size_t size, uint64_t offset)
{
	bytes_fill(to, 0, size);
	sys(pread64, fd, to, size, offset);
}

static bool notes_runtime(long fd, const ElfW(Phdr) * segment)
{
	struct {
		ElfW(Nhdr) header;
		char owner[sizeof(LATENT_NOTE_OWNER)];
	} note;

	for (uint64_t at = 0; at < min(segment->p_filesz, (uint64_t)4096);
	     at += sizeof(note.header) + align_up((uint64_t)note.header.n_namesz, 4) +
	           align_up((uint64_t)note.header.n_descsz, 4)) {
		read_at(fd, &note, sizeof(note), segment->p_offset + at);
		if (note.header.n_type == LATENT_NOTE_RUNTIME &&
		    bytes_equal(note.owner, LATENT_NOTE_OWNER, sizeof(note.owner)))
			return true;
	}
	return false;
}

/* Another C library's loader would stop at the symbols that it lacks. */
static bool is_foreign_loader(const char *path)
{
	return string_after(path_last_part(path), "ld-musl") ||
	       string_after(path_last_part(path), "ld-uClibc");
}

static bool names_foreign_loader(long fd, const ElfW(Phdr) * segment)
{
	char path[256];

	read_at(fd, path, sizeof(path), segment->p_offset);
	path[sizeof(path) - 1] = 0;
	return is_foreign_loader(path);
}

/* For a program that names no loader. It may be one itself. */
static enum untraced_reason static_obstacle(const char *path)
{
	const char *name = path_last_part(path);

	if (is_foreign_loader(name))
		return UNTRACED_FOREIGN;
	return string_after(name, "ld-") || string_equal(name, "ld.so") ? UNTRACED_NOT
	                                                                : UNTRACED_STATIC;
}

static enum untraced_reason elf_obstacle(long fd, const ElfW(Ehdr) * header, const char *path)
{
	bool has_runtime = false;

	if (header->e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] ||
	    header->e_machine != __ehdr_start.e_machine)
		return UNTRACED_FOREIGN;
	for (size_t i = 0; i < min((unsigned)header->e_phnum, MAX_SEGMENTS); i++) {
		ElfW(Phdr) segment;

		read_at(fd, &segment, sizeof(segment), header->e_phoff + i * sizeof(segment));
		if (segment.p_type == PT_INTERP)
			return names_foreign_loader(fd, &segment) ? UNTRACED_FOREIGN : UNTRACED_NOT;
		if (segment.p_type == PT_NOTE)
			has_runtime = has_runtime || notes_runtime(fd, &segment);
	}
	return has_runtime ? UNTRACED_NOT : static_obstacle(path);
}

/* The kernel's rule for AT_SECURE. @fd is negative for a file that may only be executed. */
static bool gains_privileges(long fd, const struct stat *file)
{
	bool honoured = sys(prctl, PR_GET_NO_NEW_PRIVS) != 1;
	long user = honoured && file->st_mode & S_ISUID ? file->st_uid : sys(geteuid);
	long group = honoured && file->st_mode & S_ISGID ? file->st_gid : sys(getegid);

	if (sys_failed(user) || sys_failed(group) || sys_failed(sys(getuid)) ||
	    sys_failed(sys(getgid)))
		return honoured && file->st_mode & (S_ISUID | S_ISGID);
	return user != sys(getuid) || group != sys(getgid) ||
	       (honoured && user && sys(fgetxattr, fd, "security.capability", NULL, 0) > 0);
}

static const char *interpreter_in(char *line, size_t size)
{
	char *start = line + 2, *end;

	line[size - 1] = 0;
	while (*start == ' ' || *start == '\t')
		start++;
	for (end = start; (unsigned char)*end > ' ';)
		end++;
	*end = 0;
	return start;
}

static bool is_program(int folder, const char *path, struct stat *file)
{
	file->st_mode = 0;
	sys(newfstatat, folder, path, file, AT_EMPTY_PATH);
	return S_ISREG(file->st_mode) && file->st_mode & 0111;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the kernel follows scripts. */
static enum untraced_reason file_obstacle(int folder, const char *path, unsigned depth)
{
	enum untraced_reason reason = UNTRACED_NOT;
	union {
		ElfW(Ehdr) header;
		char line[256];
	} start;
	struct stat file;
	long fd;

	if (!is_program(folder, path, &file))
		return UNTRACED_NOT;
	fd = *path ? sys(openat, folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
	           : folder;
	read_at(fd, &start, sizeof(start), 0);
	if (string_after(start.line, "#!")) {
		if (depth < MAX_INTERPRETERS)
			reason = file_obstacle(AT_FDCWD, interpreter_in(start.line, sizeof(start)),
			                       depth + 1);
	} else if (gains_privileges(fd, &file)) {
		reason = UNTRACED_PRIVILEGED;
	} else if (string_after(start.line, ELFMAG)) {
		reason = elf_obstacle(fd, &start.header, path);
	}
	if (*path && fd >= 0)
		sys(close, fd);
	return reason;
}

/* Sets *@found if the folder, whose name has @length bytes, holds such a program. */
static enum untraced_reason try_folder(const char *folder, size_t length, const char *name,
                                       bool *found)
{
	size_t name_size = string_length(name) + 1;
	char path[length + 1 + name_size];
	struct stat file;

	bytes_copy(path, folder, length);
	path[length] = '/';
	bytes_copy(path + (length ? length + 1 : 0), name, name_size);
	*found = is_program(AT_FDCWD, path, &file) && may(X_OK, path);
	return *found ? file_obstacle(AT_FDCWD, path, 0) : UNTRACED_NOT;
}

static enum untraced_reason search_obstacle(const char *name)
{
	const char *folder = env_get("PATH") ?: "/bin:/usr/bin";
	enum untraced_reason reason = UNTRACED_NOT;
	bool found = false;

	while (folder && !found && string_length(name) <= NAME_MAX) {
		const char *colon = string_find(folder, ':');
		size_t length = colon ? (size_t)(colon - folder) : string_length(folder);

		if (length < PATH_MAX)
			reason = try_folder(folder, length, name, &found);
		folder = colon ? colon + 1 : NULL;
	}
	return reason;
}

bool program_is_absent(const struct program *program)
{
	return !program->search && *program->path &&
	       sys(faccessat, program->folder, program->path, F_OK) == -ENOENT;
}

enum untraced_reason program_obstacle(const struct program *program,
                                      const struct invitation *invitation)
{
	enum untraced_reason reason = process_obstacle(invitation);

	if (reason)
		return reason;
	if (program->search && !string_find(program->path, '/'))
		return search_obstacle(program->path);
	return file_obstacle(program->folder, program->path, 0);
}
