#include "cli/attach/inject.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/attach/borrow.h"
#include "cli/attach/choose.h"
#include "cli/attach/code.h"
#include "cli/attach/errand.h"
#include "cli/attach/glibc.h"
#include "cli/attach/obstacle.h"
#include "cli/attach/resume.h"
#include "cli/attach/room.h"
#include "cli/attach/slack.h"
#include "cli/attach/unwind.h"
#include "cli/base/clock.h"

#define PATIENCE_NS (5 * NSEC_PER_SEC)
#define POLL_US 200
#define HEAP_SIZE (64 << 10)
#define HEAP_PER_MODULE 256 /* dlopen() may double the lists that name them all */

struct injection {
	struct remote *remote;
	const char *library;
	struct loader_setup setup;
};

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

/* dlopen() takes a path, and only /proc has one for a memfd. */
static bool can_reach_runtime(const struct remote *remote)
{
	char *proc = xasprintf("/proc/%d/root/proc", remote->view);
	struct statfs system;
	bool can = statfs(proc, &system) ? errno != ENOENT : system.f_type == PROC_SUPER_MAGIC;
	char *library;

	free(proc);
	if (can)
		return true;
	library = room_choose_runtime(remote->pid);
	can = can_load_by_name(remote, library);
	free(library);
	return can;
}

const char *inject_obstacle(const struct remote *remote, bool force)
{
	struct loader_glibc glibc;

	if (!dynamic_linker(remote))
		return "it does not use glibc's loader, so the runtime cannot be loaded into it\nBuild it with `latent cc --link-runtime`.";
	if (glibc_is_starting(remote))
		return "it is still starting, and glibc is not ready\nTry again later.";
	if (!glibc_find(remote, &glibc))
		return UNKNOWN_GLIBC_REASON;
	if (!can_reach_runtime(remote))
		return "it sees neither latent's files nor /proc, as after a chroot, so the runtime cannot be loaded into it\nMount /proc under its root, or start it under `latent record`.";
	if (glibc.lock && !glibc.stack_lock && !force)
		return "its libpthread has been stripped, so latent cannot see one of glibc's locks\nAdd --force to take the small risk of a deadlock.";
	return NULL;
}

static int map_memory(const struct remote *remote, struct tracee *tracee, uint64_t *address,
                      size_t size, int access)
{
	long words[BORROW_SYSCALL_WORDS] = { SYS_mmap,
		                             (long)*address,
		                             (long)size,
		                             access,
		                             MAP_PRIVATE | MAP_ANONYMOUS |
		                                     (*address ? MAP_FIXED : 0),
		                             -1 };
	int error = borrow_system_call(remote, tracee, words);

	*address = error ? 0 : (uint64_t)words[0];
	return error;
}

/* The code comes last, since that is what a later command knows a whole loader by. */
static int place_loader(struct injection *injection, struct tracee *tracee)
{
	struct remote *remote = injection->remote;
	size_t size = LOADER_HEAP + injection->setup.slots.heap_size;
	uint64_t code = 0, data;
	int error = map_memory(remote, tracee, &code, size, PROT_READ | PROT_EXEC);

	data = code + LOADER_DATA;
	if (!error)
		error = map_memory(remote, tracee, &data, size - LOADER_DATA,
		                   PROT_READ | PROT_WRITE);
	if (error && code && tracee->held)
		borrow_system_call(
			remote, tracee,
			(long[BORROW_SYSCALL_WORDS]){ SYS_munmap, (long)code, (long)size });
	if (error || !tracee->held)
		return error ?: -EAGAIN;
	if (!remote_write(remote, code + LOADER_SETUP, &injection->setup,
	                  sizeof(injection->setup)) ||
	    !code_write(remote, tracee->tid, code, loader_image, loader_image_size))
		return -ESRCH;
	remote->code.loader = code;
	resume_arrange(tracee, remote);
	return 0;
}

static int try_placing(const struct remote *remote, int tid, void *injection)
{
	struct tracee tracee;
	int error = tracee_stop(&tracee, remote, tid) ?: place_loader(injection, &tracee);

	tracee_release(&tracee);
	return error;
}

static int set_up_loader(struct injection *injection)
{
	const struct remote *remote = injection->remote;
	struct loader_setup *setup = &injection->setup;
	uint64_t theirs = remote->code.loader + LOADER_SETUP + offsetof(struct loader_setup, glibc);

	if (!glibc_find(remote, &setup->glibc))
		return -ELIBBAD;
	if (remote->code.loader)
		return remote_write(remote, theirs, &setup->glibc, sizeof(setup->glibc)) ? 0
		                                                                         : -ESRCH;
	if (!glibc_find_slots(remote, &setup->slots))
		return -ELIBBAD;
	setup->slots.heap_size = HEAP_SIZE + remote->modules.count * HEAP_PER_MODULE;
	return choose_thread(remote, try_placing, injection);
}

static struct remote_call loader_call(const struct remote *remote, enum loader_step step)
{
	return (struct remote_call){ .function = remote->code.loader + LOADER_RUN,
		                     .arguments[1] = step };
}

static int watch_forks(const struct remote *remote)
{
	struct remote_call call = loader_call(remote, LOADER_WATCH_FORKS);

	call.give_up = remote->code.loader + LOADER_GIVE_UP;
	return borrow_any(remote, &call);
}

static bool is_inside(struct unwinder *unwinder, int tid, struct remote_symbol function)
{
	static struct stack_sample sample;
	frame_array frames = { 0 };
	bool inside = false;

	if (sample_thread(&sample, unwinder, tid))
		frames = unwind(unwinder, &sample);
	array_for_each(frame, &frames)
		inside |= frame->pc - function.address < function.size;
	array_free(&frames);
	return inside;
}

/* A fork that began before the loader had its handlers may be waiting in one of the program's. */
static int await_earlier_forks(const struct remote *remote)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
	struct remote_symbol fork = glibc_function(remote, "fork");
	id_array threads = remote_threads(remote);
	struct unwinder unwinder;
	int error = 0;

	if (threads.count > 1) {
		unwinder_open(&unwinder, remote);
		array_for_each(tid, &threads)
			while (!error && is_inside(&unwinder, *tid, fork)) {
				error = clock_ns(CLOCK_MONOTONIC) < deadline ? 0 : -EAGAIN;
				usleep(POLL_US);
			}
		unwinder_close(&unwinder);
	}
	array_free(&threads);
	return error;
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
	/* glibc remembers the name, so it must be one that the program will not use. */
	snprintf(path, sizeof(path), "/proc/thread-self/fd/./././%d", fd);
	remote_write(injection->remote, text, path, strlen(path) + 1);
}

static int open_library(struct injection *injection)
{
	const struct remote *remote = injection->remote;
	struct remote_call call = loader_call(remote, LOADER_OPEN_FILE);
	int result = -ENOEXEC;

	call.text = injection->library;
	call.reply = remote->code.loader + LOADER_SETUP + offsetof(struct loader_setup, reply);
	if (can_load_by_name(remote, injection->library))
		result = borrow_any(remote, &call);
	if (result != -ENOEXEC)
		return result;
	call = loader_call(remote, LOADER_OPEN_MEMFD);
	/* If the tracer dies before it has named the memfd, this is what fails to load. */
	call.text = "/dev/null/liblatent.so";
	call.serve = fill_memfd;
	call.data = injection;
	return borrow_any(remote, &call);
}

static int inject(struct remote *remote, void *library)
{
	struct injection injection = { .remote = remote, .library = library };
	int error;

	if (remote->control_address)
		return 0;
	if (remote_runtime_is_starting(remote) || errand_is_orphan())
		return -EAGAIN;
	error = set_up_loader(&injection) ?:
	        watch_forks(remote) ?:
	        await_earlier_forks(remote) ?:
	        open_library(&injection);
	remote_refresh(remote);
	return error;
}

int inject_runtime(struct remote *remote, const char *library)
{
	return slack_run(remote, inject, (void *)library);
}
