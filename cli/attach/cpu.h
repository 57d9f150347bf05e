/* What attaching needs to know about the CPU. The command attaches to programs of its own kind. */
#ifndef CLI_ATTACH_CPU_H
#define CLI_ATTACH_CPU_H

#include <elfutils/libdwfl.h>
#include <sys/user.h>

#include "cli/attach/remote.h"
#include "cli/base/procfs.h"
#include "cpu_state.h"

struct registers {
	struct user_regs_struct user;
	long syscall; /* the one that the thread is in, or -1 */
	struct cpu_state state;
};

/* Notes what registers_get() will need and the kernel hides once the thread has stopped. */
void cpu_before_stop(int tid);

bool registers_get(int tid, struct registers *registers);
bool registers_set(int tid, const struct registers *registers);

uint64_t registers_pc(const struct registers *registers);
uint64_t registers_sp(const struct registers *registers);
void registers_move(struct registers *registers, uint64_t pc, uint64_t sp);

void registers_set_argument(struct registers *registers, unsigned number, uint64_t value);

/* False unless the stop came at the end of a system call. Its pc is that of the next instruction.
 */
bool registers_get_call(const struct registers *registers, struct proc_syscall *call, long *result);

/* Puts the thread at the end of @call. A @result that only a tracer sees has it made again. */
void registers_set_call(struct registers *registers, const struct proc_syscall *call, long result);
extern const size_t cpu_syscall_size;

/* If the stop made a system call fail with EINTR, has it restart, in the thread and @registers. */
void registers_hide_interruption(int tid, struct registers *registers);

/* Makes the thread forget its system call, so that the kernel does not restart it elsewhere. */
void registers_leave_syscall(struct registers *registers);

/*
 * Call it at the end of the system call that borrow_entry() makes for its tracer, if
 * registers_set() will send the thread back to its own at the very next stop. Should that never
 * come, the thread goes on correctly all the same.
 */
void registers_resume_syscall(int tid, const struct registers *registers);

/* Whether registers_set() puts a thread back in its system call even without that. */
extern const bool cpu_restarts_from_any_stop;

/* What must not be touched below the stack pointer. */
extern const size_t cpu_red_zone;

/*
 * Writes, for borrow_entry(), how to get back to @registers and restart their system call. Returns
 * the size, a multiple of 16 up to CPU_MAX_HOME, or 0 if there is no way back.
 */
size_t cpu_home(const struct registers *registers, uint64_t *home);

/* Whether a site that starts with these four bytes jumps to the runtime. */
bool cpu_site_is_on(uint32_t code);

/* The first address from @pc on that is not inside a site of several instructions. */
uint64_t cpu_skip_nops(const struct remote *remote, uint64_t pc);

/* Gives an unwinder the registers; without @all, only the address and the stack pointer count. */
bool cpu_start_unwinding(Dwfl_Thread *thread, const struct registers *registers, bool all);
extern const unsigned cpu_dwarf_sp;
/* How far a function's first stack pointer lies below its caller's. */
extern const size_t cpu_call_size;

/* Of a stopped thread; 0 if that cannot be told. */
uint64_t cpu_thread_pointer(int tid);

/* Whether the hardware checks the thread's returns. aarch64 tells only once it has stopped. */
bool cpu_has_shadow_stack(int tid);

#endif
