#include "cli/attach/unwind.h"
#include "cli/base/message.h"

#include <elfutils/version.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_FRAMES 4096

static void copy_stack(struct stack_sample *sample, const struct remote *remote)
{
	ssize_t size = pread(remote->memory, sample->stack, sizeof(sample->stack),
	                     (off_t)registers_sp(&sample->registers));

	sample->size = size < 0 ? 0 : (size_t)size;
}

void sample_stopped(struct stack_sample *sample, const struct remote *remote,
                    const struct tracee *tracee)
{
	sample->tid = tracee->tid;
	sample->all_registers = true;
	sample->registers = tracee->registers;
	copy_stack(sample, remote);
}

static bool returns_nowhere(const struct unwinder *unwinder, uint64_t pc)
{
	Dwfl_Module *module = dwfl_addrmodule(unwinder->dwfl, pc);
	Dwarf_Addr bias = 0;
	Dwarf_CFI *tables = module ? dwfl_module_eh_cfi(module, &bias) : NULL;
	Dwarf_Op room[3], *rule = NULL;
	Dwarf_Frame *frame;
	size_t length = 0;

	if (!tables || dwarf_cfi_addrframe(tables, pc - bias, &frame))
		return false;
	dwarf_frame_register(frame, dwarf_frame_info(frame, NULL, NULL, NULL), room, &rule,
	                     &length);
	free(frame);
	return rule == room && !length; /* libdw's way to say "undefined" */
}

/* That one was called by nothing, or by the kernel: it is _start(), or libc's clone(). */
bool frames_are_whole(const struct unwinder *unwinder, const frame_array *frames)
{
	return frames->count && returns_nowhere(unwinder, array_last(frames)->pc);
}

static bool reaches_first_frame(struct unwinder *unwinder, const struct stack_sample *sample)
{
	frame_array frames = unwind(unwinder, sample);
	bool whole = frames_are_whole(unwinder, &frames);

	array_free(&frames);
	return whole;
}

/* Code that keeps a frame pointer cannot be unwound from the stack pointer alone. */
static bool sample_blocked(struct stack_sample *sample, struct unwinder *unwinder, int tid,
                           const struct proc_syscall *call)
{
	*sample = (struct stack_sample){ .tid = tid, .call = *call };
	registers_move(&sample->registers, call->pc, call->sp);
	copy_stack(sample, unwinder->remote);
	return reaches_first_frame(unwinder, sample);
}

bool sample_thread(struct stack_sample *sample, struct unwinder *unwinder, int tid)
{
	const struct remote *remote = unwinder->remote;
	struct proc_syscall call;
	enum activity activity = tracee_activity(remote, tid, &call);
	struct tracee tracee;
	int error = -EAGAIN;

	if (activity > ACTIVITY_RUNNING &&
	    (sample_blocked(sample, unwinder, tid, &call) || activity > ACTIVITY_TIMED))
		return true;
	for (int tries = 0; error == -EAGAIN && tries < 3; tries++)
		error = tracee_stop(&tracee, remote, tid);
	if (error)
		return false;
	sample_stopped(sample, remote, &tracee);
	sample->call = call;
	tracee_release(&tracee);
	return true;
}

static pid_t next_thread(Dwfl *dwfl, void *unwinder, void **thread)
{
	(void)dwfl;
	if (*thread)
		return 0;
	*thread = unwinder;
	return ((struct unwinder *)unwinder)->sample->tid;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *data)
{
	const struct unwinder *unwinder = data;
	const struct stack_sample *sample = unwinder->sample;
	uint64_t offset = address - registers_sp(&sample->registers);

	(void)dwfl;
	if (offset >= sample->size || sample->size - offset < sizeof(*word))
		return remote_read(unwinder->remote, address, word, sizeof(*word));
	memcpy(word, sample->stack + offset, sizeof(*word));
	return true;
}

static bool first_registers(Dwfl_Thread *thread, void *data)
{
	const struct stack_sample *sample = ((struct unwinder *)data)->sample;

	return cpu_start_unwinding(thread, &sample->registers, sample->all_registers);
}

/* Looking for debug files could go to the network, and what the loader maps is enough. */
static int no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                         const char *file, const char *link, GElf_Word crc, char **found)
{
	(void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)crc,
		(void)found;
	return -1;
}

/* The vDSO has no file, and a thread that reads the clock is often in it. */
static int open_module(const struct remote *remote, const struct remote_module *module)
{
	size_t size = module->first->end - module->first->start;
	void *bytes;
	int fd;

	if (module->path[0] == '/')
		return remote_module_open(remote, module);
	bytes = xmalloc(size);
	fd = memfd_create("vdso", MFD_CLOEXEC);
	if (fd >= 0 &&
	    (!remote_read(remote, module->start, bytes, size) || write(fd, bytes, size) < 0)) {
		close(fd);
		fd = -1;
	}
	free(bytes);
	return fd;
}

void unwinder_open(struct unwinder *unwinder, const struct remote *remote)
{
	static const Dwfl_Callbacks files = { .find_debuginfo = no_debug_file };
	static const Dwfl_Thread_Callbacks threads = { .next_thread = next_thread,
		                                       .memory_read = read_word,
		                                       .set_initial_registers = first_registers };

	*unwinder = (struct unwinder){ .remote = remote, .dwfl = dwfl_begin(&files) };
	if (!unwinder->dwfl)
		die("out of memory");
	array_for_each(module, &remote->modules) {
		int fd = open_module(remote, module);

		if (fd >= 0 && !dwfl_report_elf(unwinder->dwfl, module->path, module->path, fd,
		                                module->bias, true))
			close(fd);
	}
	dwfl_report_end(unwinder->dwfl, NULL, NULL);
	dwfl_attach_state(unwinder->dwfl, NULL, remote->pid, &threads, unwinder);
}

void unwinder_close(struct unwinder *unwinder)
{
	dwfl_end(unwinder->dwfl);
}

static uint64_t frame_sp(Dwfl_Frame *frame)
{
	Dwarf_Word sp = 0;

#if _ELFUTILS_PREREQ(0, 188)
	dwfl_frame_reg(frame, cpu_dwarf_sp, &sp);
#else
	(void)frame;
#endif
	return sp;
}

static int add_frame(Dwfl_Frame *frame, void *data)
{
	frame_array *frames = data;
	uint64_t sp = frame_sp(frame);
	bool interrupted;
	Dwarf_Addr pc;

	if (frames->count && sp)
		array_last(frames)->sp = sp - cpu_call_size;
	if (frames->count == MAX_FRAMES || !dwfl_frame_pc(frame, &pc, &interrupted))
		return DWARF_CB_ABORT;
	array_push(frames, (struct remote_frame){ .pc = interrupted ? pc : pc - 1,
	                                          .interrupted = interrupted });
	return DWARF_CB_OK;
}

frame_array unwind(struct unwinder *unwinder, const struct stack_sample *sample)
{
	frame_array frames = { 0 };

	unwinder->sample = sample;
	dwfl_getthread_frames(unwinder->dwfl, sample->tid, add_frame, &frames);
	return frames;
}
