#include "cli/symbols/core.h"

#include <fcntl.h>
#include <gelf.h>
#include <signal.h>
#include <string.h>
#include <sys/procfs.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/base/message.h"

/* The parts of these notes that are read here are the same on every 64-bit CPU. */
static void take_note(struct core *core, uint32_t type, const void *data, size_t size)
{
	union {
		struct elf_prstatus thread;
		struct elf_prpsinfo process;
	} note;

	memcpy(memset(&note, 0, sizeof(note)), data, min(size, sizeof(note)));
	if (type == NT_PRPSINFO)
		memcpy(core->command, note.process.pr_psargs, sizeof(note.process.pr_psargs));
	if (type != NT_PRSTATUS)
		return;
	/* That is how a debugger stops a process that is well. */
	if (!core->tids.count && note.thread.pr_cursig != SIGSTOP)
		core->signal = note.thread.pr_cursig & 0x7f;
	array_push(&core->tids, (uint32_t)note.thread.pr_pid);
}

static void read_notes(struct core *core, Elf *elf, const GElf_Phdr *segment)
{
	Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, segment->p_filesz,
	                                      ELF_T_NHDR);
	size_t at = 0, name, content;
	GElf_Nhdr note;

	while (data && (at = gelf_getnote(data, at, &note, &name, &content)))
		if (note.n_namesz == sizeof("CORE") &&
		    !memcmp((char *)data->d_buf + name, "CORE", sizeof("CORE")))
			take_note(core, note.n_type, (char *)data->d_buf + content, note.n_descsz);
	for (size_t end = strlen(core->command); end && core->command[end - 1] == ' ';)
		core->command[--end] = 0;
}

static void read_segments(struct core *core, Elf *elf, uint64_t file_size)
{
	bool has_notes = false;
	GElf_Phdr segment;
	size_t count = 0;

	core->cut = elf_getphdrnum(elf, &count) || !count;
	for (size_t i = 0; i < count; i++) {
		if (!gelf_getphdr(elf, (int)i, &segment)) {
			core->cut = true;
			return;
		}
		if (segment.p_offset > file_size || segment.p_filesz > file_size - segment.p_offset)
			core->cut |= segment.p_filesz != 0;
		else if (segment.p_type == PT_NOTE && !has_notes)
			read_notes(core, elf, &segment);
		has_notes |= segment.p_type == PT_NOTE;
		if (segment.p_type == PT_LOAD && segment.p_filesz)
			array_push(&core->segments,
			           (struct core_segment){ segment.p_vaddr, segment.p_filesz,
			                                  segment.p_offset });
	}
}

bool core_open(struct core *core, const char *path)
{
	Elf64_Ehdr header = { 0 };
	struct stat status;
	Elf *elf;

	*core = (struct core){ .fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) };
	if (core->fd < 0 || fstat(core->fd, &status) ||
	    pread(core->fd, &header, sizeof(header), 0) < 0) {
		print_error("cannot read %s: %m\nName a file that holds a core dump.", path);
		return false;
	}
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_type != ET_CORE ||
	    header.e_ident[EI_CLASS] != ELFCLASS64) {
		print_error(
			"%s is not a core dump of a 64-bit process\n"
			"If it is compressed, unpack it first, as with `coredumpctl dump -o core`.",
			path);
		return false;
	}
	elf_version(EV_CURRENT);
	elf = elf_begin(core->fd, ELF_C_READ, NULL);
	read_segments(core, elf, (uint64_t)status.st_size);
	elf_end(elf);
	return true;
}

void core_close(struct core *core)
{
	if (core->fd >= 0)
		close(core->fd);
	array_free(&core->segments);
	array_free(&core->tids);
}

int64_t core_read_sparse(const struct core *core, uint64_t address, void *to, size_t size)
{
	uint64_t at = address, end = address + size;
	int64_t found = 0;

	/* Segments rise, so a dump whose segments overlap cannot make this read anything twice. */
	array_for_each(segment, &core->segments) {
		at = max(at, segment->address < end ? segment->address : at);
		while (at < end && at - segment->address < segment->size) {
			uint64_t inside = at - segment->address;
			ssize_t got = pread(core->fd, (char *)to + (at - address),
			                    min(end - at, segment->size - inside),
			                    (off_t)(segment->offset + inside));

			if (got <= 0)
				return -1;
			at += (uint64_t)got;
			found += got;
		}
	}
	return found;
}
