/*
 * The system calls that the runtime makes in a process that `latent record -p` records. A seccomp
 * filter is tried on these before the runtime is let in. tests/hosts/test_seccomp.py keeps the list
 * whole.
 *
 * A call is listed once for each set of flags that a filter may tell apart. Other arguments are 0.
 */
#ifndef ABI_SYSCALLS_H
#define ABI_SYSCALLS_H

#include <fcntl.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum syscall_use {
	SYSCALL_ALWAYS = 1,   /* in any recording */
	SYSCALL_ATTACH = 2,   /* under -p, beside what dlopen() makes */
	SYSCALL_VALUES = 4,   /* for values behind pointers */
	SYSCALL_FALLBACK = 8, /* once another has returned an error, or where /proc is missing */
	SYSCALL_JOIN = 16,    /* under -p, in all but the first process */
};

struct runtime_syscall {
	const char *name;
	int number;
	enum syscall_use use;
	uint64_t arguments[6];
};

#define SYSCALL_(use, name, ...)                  \
	{                                         \
#name, SYS_##name, SYSCALL_##use, \
		{                                 \
			__VA_ARGS__               \
		}                                 \
	}
#define SYSCALL_RW (PROT_READ | PROT_WRITE)
#define SYSCALL_RX (PROT_READ | PROT_EXEC)
#define SYSCALL_BLANK (MAP_PRIVATE | MAP_ANONYMOUS)

/* clang-format off */
static const struct runtime_syscall runtime_syscalls[] = {
	SYSCALL_(ALWAYS, brk, 0),
	SYSCALL_(ALWAYS, clock_gettime, 1),
	SYSCALL_(ALWAYS, close, 3),
	SYSCALL_(ALWAYS, futex, 0, FUTEX_WAIT),
	SYSCALL_(ALWAYS, futex, 0, FUTEX_WAKE),
	SYSCALL_(ALWAYS, futex, 0, FUTEX_WAKE_PRIVATE),
	SYSCALL_(ALWAYS, futex, 0, FUTEX_CMP_REQUEUE_PRIVATE),
	SYSCALL_(ALWAYS, getcwd, 0),
	SYSCALL_(ALWAYS, getpid, 0),
	SYSCALL_(ALWAYS, gettid, 0),
	SYSCALL_(ALWAYS, ioctl, 3, 0xc0686611), /* PROCMAP_QUERY */
	SYSCALL_(ALWAYS, lseek, 3),
	SYSCALL_(ALWAYS, madvise, 0, 0, 4),  /* MADV_DONTNEED */
	SYSCALL_(ALWAYS, madvise, 0, 0, 14), /* MADV_HUGEPAGE */
	SYSCALL_(ALWAYS, madvise, 0, 0, 16), /* MADV_DONTDUMP */
	SYSCALL_(ALWAYS, madvise, 0, 0, 18), /* MADV_WIPEONFORK */
	SYSCALL_(ALWAYS, madvise, 0, 0, 23), /* MADV_POPULATE_WRITE */
	SYSCALL_(ALWAYS, membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE),
	SYSCALL_(ALWAYS, membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE),
	SYSCALL_(ALWAYS, mmap, 0, 0, SYSCALL_RW, SYSCALL_BLANK, UINT64_MAX),
	SYSCALL_(ALWAYS, mmap, 0, 0, SYSCALL_RW, SYSCALL_BLANK | MAP_FIXED | MAP_GROWSDOWN, UINT64_MAX),
	SYSCALL_(ALWAYS, mmap, 0, 0, SYSCALL_RW, SYSCALL_BLANK | MAP_FIXED_NOREPLACE, UINT64_MAX),
	SYSCALL_(ALWAYS, mmap, 0, 0, PROT_READ, SYSCALL_BLANK | MAP_FIXED, UINT64_MAX),
	SYSCALL_(ALWAYS, mmap, 0, 0, PROT_NONE, SYSCALL_BLANK, UINT64_MAX),
	SYSCALL_(ALWAYS, mmap, 0, 0, SYSCALL_RW, MAP_PRIVATE, 3),
	SYSCALL_(ALWAYS, mmap, 0, 0, PROT_READ, MAP_PRIVATE, 3),
	SYSCALL_(ALWAYS, mprotect, 0, 0, SYSCALL_RW),
	SYSCALL_(ALWAYS, mprotect, 0, 0, SYSCALL_RX),
	SYSCALL_(ALWAYS, mprotect, 0, 0, SYSCALL_RX | PROT_WRITE),
	SYSCALL_(ALWAYS, mremap, 0, 0, 0, MREMAP_MAYMOVE),
	SYSCALL_(ALWAYS, mremap, 0, 0, 0, MREMAP_MAYMOVE | MREMAP_FIXED),
	SYSCALL_(ALWAYS, munlock, 0),
	SYSCALL_(ALWAYS, munmap, 0),
	SYSCALL_(ALWAYS, newfstatat, (uint64_t)AT_FDCWD),
	SYSCALL_(ALWAYS, openat, (uint64_t)AT_FDCWD, 0, O_RDONLY | O_CLOEXEC),
	SYSCALL_(ALWAYS, prctl, PR_GET_NAME),
	SYSCALL_(ALWAYS, prlimit64, 0, RLIMIT_STACK),
	SYSCALL_(ALWAYS, read, 3),
	SYSCALL_(ALWAYS, readlinkat, (uint64_t)AT_FDCWD),
	SYSCALL_(ALWAYS, rt_sigprocmask, 0, 0, 0, 8),

	SYSCALL_(ATTACH, memfd_create, 0, MFD_CLOEXEC | MFD_ALLOW_SEALING),
	SYSCALL_(ATTACH, mmap, 0, 0, PROT_NONE, MAP_SHARED | MAP_NORESERVE, 3),

	SYSCALL_(JOIN, recvmsg, 3, 0, MSG_DONTWAIT | MSG_CMSG_CLOEXEC),
	SYSCALL_(JOIN, socketpair, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC),

	SYSCALL_(VALUES, process_vm_readv, 0),

	SYSCALL_(FALLBACK, futex, 0, FUTEX_WAKE_OP_PRIVATE),
	SYSCALL_(FALLBACK, getdents64, 3),
	SYSCALL_(FALLBACK, memfd_create, 0, MFD_CLOEXEC),
	SYSCALL_(FALLBACK, mmap, 0, 0, SYSCALL_RX, MAP_PRIVATE, 3),
	SYSCALL_(FALLBACK, mmap, 0, 0, SYSCALL_RX, MAP_SHARED | MAP_ANONYMOUS, UINT64_MAX),
	SYSCALL_(FALLBACK, openat, (uint64_t)AT_FDCWD, 0, O_WRONLY | O_CLOEXEC),
	SYSCALL_(FALLBACK, ppoll, 0),
	SYSCALL_(FALLBACK, pwrite64, 3),
	SYSCALL_(FALLBACK, sched_getaffinity, 0),
	SYSCALL_(FALLBACK, sched_setaffinity, 0),
	SYSCALL_(FALLBACK, write, 3),
};
/* clang-format on */

#endif
