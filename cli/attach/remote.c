#include "cli/attach/remote.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "cli/attach/code.h"
#include "cli/attach/errand.h"
#include "cli/attach/glibc.h"
#include "cli/attach/obstacle.h"
#include "cli/attach/restart.h"
#include "cli/base/clock.h"
#include "cli/base/message.h"
#include "cli/base/procfs.h"
#include "cli/base/units.h"

#define MAX_SEGMENTS 64
#define MAX_NOTE_BYTES 4096
#define STAT_FLAGS 9
#define STAT_CODE_START 26 /* the last thing that an exec sets */
#define FLAG_EXITING 4
#define START_NS (3 * NSEC_PER_SEC)

const char *option_set_pid(const struct option_spec *option, void *field, const char *text)
{
	uint64_t pid;

	(void)option;
	if (!parse_count(text, &pid) || !pid || pid > INT_MAX)
		return "a process id";
	if (*(int *)field)
		return "one process only";
	*(int *)field = (int)pid;
	return NULL;
}

bool remote_read(const struct remote *remote, uint64_t address, void *to, size_t size)
{
	return pread(remote->memory, to, size, (off_t)address) == (ssize_t)size;
}

bool remote_write(const struct remote *remote, uint64_t address, const void *from, size_t size)
{
	return pwrite(remote->memory, from, size, (off_t)address) == (ssize_t)size;
}

/* Writing through /proc goes into a guard page as readily as into a stack. This reading does not.
 */
bool remote_is_stack(const struct remote *remote, uint64_t address, size_t size)
{
	struct iovec ours = { xmalloc(size), size }, theirs = { (void *)address, size };
	/* The first thread's stack grows when it is read through /proc. */
	bool mapped = remote_read(remote, address, ours.iov_base, 1);
	ssize_t got = process_vm_readv(remote->view, &ours, 1, &theirs, 1, 0);

	mapped &= got == (ssize_t)size || (got < 0 && errno != EFAULT);
	free(ours.iov_base);
	return mapped;
}

struct stat remote_file(const struct remote *remote, uint64_t fd)
{
	char *path = xasprintf("/proc/%d/fd/%d", remote->view, (int)fd);
	struct stat file = { 0 };

	stat(path, &file);
	free(path);
	return file;
}

int remote_copy_file(const struct remote *remote, int fd)
{
	int process = (int)syscall(SYS_pidfd_open, remote->pid, 0);
	int copy = (int)syscall(SYS_pidfd_getfd, process, fd, 0);

	close(process);
	return copy;
}

bool remote_is_there(const struct remote *remote)
{
	char byte;

	/* Memory that is gone reads as the end of a file; an unmapped address is an error. */
	return pread(remote->memory, &byte, 1, 0) != 0;
}

bool thread_is_exiting(int tid)
{
	uint64_t flags = proc_stat_number(tid, STAT_FLAGS);

	return flags & FLAG_EXITING || (!flags && !proc_state(tid));
}

id_array remote_threads(const struct remote *remote)
{
	char *path = xasprintf("/proc/%d/task", remote->pid);
	DIR *entries = opendir(path);
	const struct dirent *entry;
	id_array threads = { 0 };

	while (entries && (entry = readdir(entries))) {
		int tid = (int)strtol(entry->d_name, NULL, 10);

		/* Only the first thread lingers after its end. */
		if (tid && (tid != remote->pid || !thread_is_exiting(tid)))
			array_push(&threads, tid);
	}
	if (entries)
		closedir(entries);
	free(path);
	return threads;
}

static void parse_mapping(struct remote *remote, char *line)
{
	struct remote_mapping mapping = { 0 };
	char *at = line, *path = strchr(line, '/') ?: strstr(line, "[vdso]");

	mapping.start = strtoull(at, &at, 16);
	mapping.end = strtoull(at + 1, &at, 16);
	if (strlen(at) < sizeof(" rwxp "))
		return;
	mapping.writable = at[2] == 'w';
	mapping.executable = at[3] == 'x';
	mapping.offset = strtoull(at + 5, NULL, 16);
	if (path) {
		size_t length = strcspn(path, "\n");

		if (length > strlen(PROC_DELETED) && !strncmp(path + length - strlen(PROC_DELETED),
		                                              PROC_DELETED, strlen(PROC_DELETED)))
			length -= strlen(PROC_DELETED);
		mapping.path = xstrndup(path, length);
	}
	array_push(&remote->mappings, mapping);
}

static void read_mappings(struct remote *remote)
{
	char *path = xasprintf("/proc/%d/maps", remote->view), *line = NULL;
	FILE *file = fopen(path, "re");
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0)
		parse_mapping(remote, line);
	if (file)
		fclose(file);
	free(line);
	free(path);
}

static int compare_mapping(const void *key, const void *item)
{
	const struct remote_mapping *mapping = item;
	uint64_t address = *(const uint64_t *)key;

	return address < mapping->start ? -1 : address >= mapping->end;
}

const struct remote_mapping *remote_mapping_at(const struct remote *remote, uint64_t address)
{
	if (!remote->mappings.count)
		return NULL;
	return bsearch(&address, remote->mappings.items, remote->mappings.count,
	               sizeof(struct remote_mapping), compare_mapping);
}

const struct remote_module *remote_module_at(const struct remote *remote, uint64_t address)
{
	array_for_each(module, &remote->modules)
		if (address >= module->start && address < module->end)
			return module;
	return NULL;
}

static void read_notes(struct remote *remote, struct remote_module *module,
                       const Elf64_Phdr *segment)
{
	size_t size = min(segment->p_memsz, (uint64_t)MAX_NOTE_BYTES);
	uint64_t address = module->bias + segment->p_vaddr;
	uint32_t words[MAX_NOTE_BYTES / 4];

	if (!remote_read(remote, address, words, size))
		return;
	for (size_t at = 0, end; at + sizeof(Elf64_Nhdr) <= size; at = end) {
		const Elf64_Nhdr *header = (const void *)&words[at / 4];
		size_t body = at + sizeof(*header) + align_up((size_t)header->n_namesz, 4);
		const struct latent_note *note;

		end = body + align_up((size_t)header->n_descsz, 4);
		remote->has_go |= end <= size && body - at > sizeof(*header) &&
		                  !memcmp(header + 1, "Go", sizeof("Go"));
		if (end > size || header->n_namesz != sizeof(LATENT_NOTE_OWNER) ||
		    header->n_descsz < sizeof(*note) || header->n_type >= LATENT_NOTE_TYPES ||
		    memcmp(header + 1, LATENT_NOTE_OWNER, header->n_namesz) != 0)
			continue;
		note = (const void *)&words[body / 4];
		module->tables[header->n_type] = (struct remote_table){
			note->version,
			address + body + offsetof(struct latent_note, start) +
				(uint64_t)(int64_t)note->start,
			address + body + offsetof(struct latent_note, stop) +
				(uint64_t)(int64_t)note->stop,
		};
	}
}

/* A program may also map an ELF file as mere data; then its code is not where the headers say. */
static void read_module(struct remote *remote, const struct remote_mapping *first)
{
	struct remote_module module = { .first = first,
		                        .path = first->path,
		                        .start = first->start };
	const struct remote_mapping *code;
	Elf64_Phdr segments[MAX_SEGMENTS];
	Elf64_Ehdr header;

	if (!remote_read(remote, first->start, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_phnum > MAX_SEGMENTS ||
	    !remote_read(remote, first->start + header.e_phoff, segments,
	                 header.e_phnum * sizeof(*segments)))
		return;
	for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
		if (segment->p_type != PT_LOAD)
			continue;
		if (!module.end)
			module.bias = first->start - (segment->p_vaddr - segment->p_offset);
		module.end = module.bias + segment->p_vaddr + segment->p_memsz;
		if (segment->p_flags & PF_X)
			module.code_end = module.end;
		if (segment->p_flags & PF_W && !module.data)
			module.data = align_down(module.bias + segment->p_vaddr, sizeof(long));
	}
	code = remote_mapping_at(remote, module.code_end - 1);
	if (!code || !code->executable)
		return;
	for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++)
		if (segment->p_type == PT_NOTE)
			read_notes(remote, &module, segment);
		else if (segment->p_type == PT_DYNAMIC)
			module.dynamic = module.bias + segment->p_vaddr;
	array_push(&remote->modules, module);
}

static void read_control(struct remote *remote, const struct remote_table *table)
{
	struct control control = { 0 };

	if (table->version != CONTROL_VERSION ||
	    !remote_read(remote, table->start, &control, offsetof(struct control, announce)) ||
	    control.state != CONTROL_ACTING ||
	    !remote_read(remote, table->start, &control,
	                 min((size_t)control.size, sizeof(control))))
		return;
	remote->control_address = table->start;
	memcpy(&remote->control, &control, sizeof(control));
}

static void forget(struct remote *remote)
{
	array_for_each(mapping, &remote->mappings)
		free(mapping->path);
	array_free(&remote->mappings);
	array_free(&remote->modules);
	remote->control_address = 0;
}

void remote_refresh(struct remote *remote)
{
	id_array threads = remote_threads(remote);

	remote->view = threads.count ? threads.items[0] : remote->pid;
	array_free(&threads);
	forget(remote);
	read_mappings(remote);
	array_for_each(mapping, &remote->mappings)
		if (mapping->path && !mapping->offset && strncmp(mapping->path, "/dev/", 5) != 0 &&
		    (!remote->modules.count || mapping->start >= array_last(&remote->modules)->end))
			read_module(remote, mapping);
	array_for_each(module, &remote->modules)
		read_control(remote, &module->tables[LATENT_NOTE_RUNTIME]);
	code_find(remote);
}

static int open_path(char *path, int flags)
{
	int fd = open(path, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	free(path);
	return fd;
}

bool remote_runtime_is_starting(const struct remote *remote)
{
	array_for_each(module, &remote->modules)
		if (module->tables[LATENT_NOTE_RUNTIME].version)
			return !remote->control_address;
	return false;
}

const char *remote_fate(const struct remote *remote)
{
	id_array threads;
	bool lives = false;

	if (remote_is_there(remote))
		return NULL;
	threads = remote_threads(remote);
	array_for_each(tid, &threads)
		lives |= !thread_is_exiting(*tid);
	array_free(&threads);
	return lives ? "has ended its program and started another" : "has ended";
}

/* Returns 0 or a negative errno: -EAGAIN while the process is between two programs. */
static int open_program(struct remote *remote)
{
	id_array threads = remote_threads(remote);
	int tid = threads.count ? threads.items[0] : 0;
	bool loaded;

	array_free(&threads);
	if (!tid)
		return proc_state(remote->pid) && !thread_is_exiting(remote->pid) ? -EAGAIN
		                                                                  : -ESRCH;
	remote->view = tid;
	remote->memory = open_path(xasprintf("/proc/%d/mem", tid), O_RDWR);
	if (remote->memory < 0)
		return thread_is_exiting(tid) ? -EAGAIN : -EACCES;
	loaded = proc_stat_number(tid, STAT_CODE_START);
	remote_refresh(remote);
	if (!loaded || glibc_is_starting(remote) || remote_runtime_is_starting(remote))
		return -EAGAIN;
	return remote_is_there(remote) ? 0 : -EAGAIN;
}

bool remote_try_open(struct remote *remote, int pid)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + START_NS;

	/* A thread's id will do for its process's. */
	*remote = (struct remote){ .pid = (int)proc_status_number(pid, "Tgid"), .memory = -1 };
	remote->code.use = errand_memory(sizeof(*remote->code.use));
	while (open_program(remote) == -EAGAIN && proc_state(remote->view) != 'T' &&
	       clock_ns(CLOCK_MONOTONIC) < deadline) {
		close(remote->memory);
		remote->memory = -1;
		usleep(1000);
	}
	return remote->memory >= 0;
}

bool remote_open(struct remote *remote, int pid)
{
	if (remote_try_open(remote, pid))
		return true;
	if (!remote->view || thread_is_exiting(remote->view))
		print_error("there is no running process %d", pid);
	else
		obstacle_explain(remote->view);
	return false;
}

void remote_close(struct remote *remote)
{
	forget(remote);
	if (remote->memory >= 0)
		close(remote->memory);
	errand_memory_free(remote->code.use, sizeof(*remote->code.use));
}

int remote_module_open(const struct remote *remote, const struct remote_module *module)
{
	int fd = open_path(xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, remote->view,
	                             module->first->start, module->first->end),
	                   O_RDONLY);

	if (fd < 0 && proc_match_program(remote->view, module->path) != PROGRAM_OTHER)
		fd = open_path(xasprintf("/proc/%d/exe", remote->view), O_RDONLY);
	if (fd < 0)
		fd = open_path(xasprintf("/proc/%d/root%s", remote->view, module->path), O_RDONLY);
	/* Under a chroot, the path is given from this command's root. */
	return fd < 0 ? open_path(xstrdup(module->path), O_RDONLY) : fd;
}
