#include "cli/attach/inject.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "abi/borrow.h"
#include "cli/attach/borrow.h"
#include "cli/attach/errand.h"
#include "cli/attach/unwind.h"
#include "cli/base/clock.h"

#define SEARCH_NS (5 * NSEC_PER_SEC)
#define TURN_NS (3 * SEARCH_NS)
#define MAX_CODE 1024
#define CODE_ALIGN 16

/*
 * dlopen() takes the loader's locks and calls the allocator, so the thread must be in neither.
 * setuid() holds one of those locks while it waits for the other threads.
 */
static const char *const unsafe_modules[] = {
	"ld-*", "ld.so*", "ld64.so*", "libdl[.-]*", "*alloc*.so*", "lib?san.so*", "libclang_rt.*",
};
static const char *const unsafe_functions[] = {
	"*alloc*",         "*free*",   "*memalign*", "mall*",  "_Zn[wa]*",
	"_Zd[la]*",        "je_*",     "mi_*",       "_mi_*",  "tc_*",
	"*fork*",          "dl*",      "_dl_*",      "*exit*", "abort",
	"pthread_create*", "__nptl_*", "*setenv",    "putenv", "*set*[ug]id",
	"*setgroups",
};

struct injection {
	const struct remote *remote;
	struct unwinder unwinder;
	struct remote_call call;
	const char *library;
	ARRAY(const struct remote_module *) allocators; /* the modules that define malloc() */
};

static bool matches_any(const char *const *patterns, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (!fnmatch(patterns[i], name, 0))
			return true;
	return false;
}

static bool is_libc(const struct remote_module *module)
{
	return !fnmatch("libc[.-]*", basename(module->path), 0) ||
	       !fnmatch("libpthread[.-]*", basename(module->path), 0);
}

/* Elsewhere, a name like wait_for_exit says nothing about locks. */
static bool names_tell(const struct injection *injection, const struct remote_module *module)
{
	array_for_each(allocator, &injection->allocators)
		if (*allocator == module)
			return true;
	return is_libc(module);
}

/* libc's inner functions have no names, so in libc only a harmless system call counts as safe. */
static bool frame_is_safe(const struct injection *injection, const struct remote_frame *frame,
                          bool harmless)
{
	const struct remote_module *module = remote_module_at(injection->remote, frame->pc);

	if (!module)
		return true;
	if (matches_any(unsafe_modules, ARRAY_SIZE(unsafe_modules), basename(module->path)) ||
	    (frame->interrupted && is_libc(module) && !harmless))
		return false;
	return !names_tell(injection, module) ||
	       !matches_any(unsafe_functions, ARRAY_SIZE(unsafe_functions),
	                    unwinder_symbol_at(&injection->unwinder, frame->pc));
}

/* Allocators and the loader make these with their locks held. */
static bool is_harmless(long syscall)
{
	switch (syscall) {
	case SYS_brk:
	case SYS_clone:
	case SYS_madvise:
	case SYS_mmap:
	case SYS_mprotect:
	case SYS_mremap:
	case SYS_munmap:
	case SYS_tgkill:
		return false;
	default:
		return syscall >= 0;
	}
}

static bool is_safe_point(struct injection *injection, const struct tracee *tracee)
{
	static struct stack_sample sample;
	bool harmless = is_harmless(tracee->registers.syscall), safe;
	frame_array frames;

	sample_stopped(&sample, injection->remote, tracee);
	frames = unwind(&injection->unwinder, &sample);
	safe = frames.count > 1;
	for (size_t i = 0; safe && i < frames.count; i++)
		safe = frame_is_safe(injection, &frames.items[i], harmless && !i);
	array_free(&frames);
	return safe;
}

/* The rest of a page in which some module's code ends. Nothing runs there, and nothing reads it. */
static uint64_t find_slack(const struct remote *remote, size_t size)
{
	array_for_each(module, &remote->modules) {
		uint64_t start = align_up(module->code_end, CODE_ALIGN);

		if (module->path[0] == '/' && module->code_end < module->end &&
		    start + size <= align_up(module->code_end, (uint64_t)getpagesize()))
			return start;
	}
	return 0;
}

static void fill_memfd(void *data, int tid, int fd, uint64_t text)
{
	const struct injection *injection = data;
	char path[BORROW_TEXT_SIZE];
	int from = open(injection->library, O_RDONLY | O_CLOEXEC), to;

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, fd);
	to = open(path, O_WRONLY | O_CLOEXEC);
	while (sendfile(to, from, NULL, 1 << 24) > 0)
		;
	close(from);
	close(to);
	/* The loader remembers the name, so it must be one that the program will not use. */
	snprintf(path, sizeof(path), "/proc/thread-self/fd/./././%d", fd);
	remote_write(injection->remote, text, path, strlen(path) + 1);
}

static int try_thread(struct injection *injection, int tid)
{
	struct tracee tracee;
	int result = tracee_stop(&tracee, injection->remote, tid);
	bool kept = true;

	if (result)
		return result == -ESRCH ? -EAGAIN : result;
	result = is_safe_point(injection, &tracee)
	                 ? borrow_watched(injection->remote, &tracee, &injection->call, &kept)
	                 : -EAGAIN;
	if (kept)
		tracee_release(&tracee);
	return result;
}

static int load(struct injection *injection)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + SEARCH_NS;
	int result = -EAGAIN;

	while (result == -EAGAIN && clock_ns(CLOCK_MONOTONIC) < deadline && !errand_is_orphan()) {
		id_array threads = borrow_candidates(injection->remote);

		for (size_t i = 0; i < threads.count && result == -EAGAIN; i++)
			result = try_thread(injection, threads.items[i]);
		array_free(&threads);
		if (!remote_is_there(injection->remote))
			return -ESRCH;
		if (result == -EAGAIN)
			usleep(500);
	}
	return result;
}

/* Debuggers and profilers can find a library that was loaded by its name. */
static bool can_load_by_name(const struct remote *remote, const char *library)
{
	char *path = xasprintf("/proc/%d/root%s", remote->view, library);
	struct stat ours, theirs;
	bool same = !stat(library, &ours) && !stat(path, &theirs) && ours.st_dev == theirs.st_dev &&
	            ours.st_ino == theirs.st_ino;

	free(path);
	return same && strlen(library) < BORROW_TEXT_SIZE;
}

static int load_either_way(struct injection *injection, uint64_t memfd_name)
{
	int result = -ENOEXEC;

	injection->call.text = injection->library;
	if (can_load_by_name(injection->remote, injection->library))
		result = load(injection);
	if (result != -ENOEXEC)
		return result;
	/* If the tracer dies before it has named the memfd, this is what fails to load. */
	injection->call.text = "/dev/null/liblatent.so";
	injection->call.arguments[3] = memfd_name;
	injection->call.memfd = fill_memfd;
	return load(injection);
}

const char *inject_obstacle(const struct remote *remote)
{
	array_for_each(module, &remote->modules)
		if (is_libc(module))
			return NULL;
	return "it does not use glibc's loader, so the runtime cannot be loaded into it\nBuild it with `latent cc --link-runtime`.";
}

static int inject(const struct remote *remote, const char *library)
{
	static const char name[] = "liblatent.so";
	size_t entry_size = (size_t)(borrow_entry_end - borrow_entry),
	       loader_size = (size_t)(cpu_loader_end - cpu_loader);
	size_t size = entry_size + loader_size + sizeof(name);
	struct injection injection = { .remote = remote, .library = library };
	struct remote_call *call = &injection.call;
	uint64_t place = find_slack(remote, size);
	uint8_t code[MAX_CODE], before[MAX_CODE];
	int result = -ENOEXEC;

	memcpy(mempcpy(mempcpy(code, borrow_entry, entry_size), cpu_loader, loader_size), name,
	       sizeof(name));
	unwinder_open(&injection.unwinder, remote);
	*call = (struct remote_call){ .entry = place,
		                      .function = place + entry_size,
		                      .data = &injection };
	array_for_each(module, &remote->modules)
		if (unwinder_function_in(&injection.unwinder, module, "malloc"))
			array_push(&injection.allocators, module);
	call->arguments[1] =
		unwinder_find_function(&injection.unwinder, "libc", "dlopen")
			?: unwinder_find_function(&injection.unwinder, "libdl", "dlopen");
	call->arguments[2] =
		unwinder_find_function(&injection.unwinder, "libc", "__errno_location");
	if (place && call->arguments[1] && call->arguments[2] &&
	    remote_read(remote, place, before, size) && remote_write(remote, place, code, size)) {
		result = load_either_way(&injection, place + entry_size + loader_size);
		/* A thread that is still away needs the code to get home. */
		if (result != -ETIMEDOUT)
			remote_write(remote, place, before, size);
	}
	unwinder_close(&injection.unwinder);
	array_free(&injection.allocators);
	return result;
}

/* Two commands would choose the same slack, and one would wipe it under the other's thread. */
int inject_runtime(struct remote *remote, const char *library)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + TURN_NS;
	int result = 0;

	while (!result && flock(remote->memory, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		usleep(1000);
		if (clock_ns(CLOCK_MONOTONIC) > deadline || errand_is_orphan())
			result = -EBUSY;
	}
	remote_refresh(remote);
	if (!result && !remote->control_address) {
		result = inject(remote, library);
		remote_refresh(remote);
	}
	flock(remote->memory, LOCK_UN);
	return result;
}
