/*
 * By the time that a tracer sees a thread, this kernel has forgotten its system call. One that can
 * restart has been rewound to its svc, and one that failed has lost its first argument. So /proc is
 * read just before the stop, and believed if the thread is then found in the same call.
 */
#include "cli/attach/cpu.h"

#include <dirent.h>
#include <elf.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "abi/arch/aarch64/home.h"
#include "cli/attach/restart.h"
#include "cli/base/procfs.h"

#define SVC 0xd4000001U
#define INSN_SIZE 4
#define BRANCH_MASK 0x7c000000U /* of b and bl */
#define BRANCH 0x14000000U
#define PSTATE_BRANCH_TYPE 0xc00ULL
#define SYSCALL_REGISTER 8
#define NT_ARM_STREAMING 0x40b
#define NT_ARM_CONTROL_STACK 0x410
#define CONTROL_STACK_ON 1
#define SCALABLE_IN_USE 1
#define SCALABLE_HEADER offsetof(struct scalable_state, registers)

_Static_assert(HOME_STACK - HOME_CONTEXT == offsetof(ucontext_t, uc_stack) &&
                       HOME_MASK - HOME_CONTEXT == offsetof(ucontext_t, uc_sigmask) &&
                       HOME_REGISTERS - HOME_CONTEXT == offsetof(ucontext_t, uc_mcontext.regs) &&
                       HOME_RECORDS - HOME_CONTEXT == offsetof(ucontext_t, uc_mcontext.__reserved),
               "for assembly");
_Static_assert(HOME_RECORDS + sizeof(struct fpsimd_context) + sizeof(struct scalable_state) + 32 <=
                       CPU_MAX_HOME,
               "the way home must fit");

const bool cpu_restarts_from_any_stop = false;
const size_t cpu_red_zone = 0;
const unsigned cpu_dwarf_sp = 31;
const size_t cpu_call_size = 0;
const size_t cpu_syscall_size = INSN_SIZE;

struct sighting {
	int tid;
	bool fresh; /* from just before this stop, as opposed to an earlier one */
	struct proc_syscall call;
};

static struct sighting *sighting_of(int tid)
{
	static ARRAY(struct sighting) sightings;

	array_for_each(sighting, &sightings)
		if (sighting->tid == tid)
			return sighting;
	return array_push(&sightings, (struct sighting){ .tid = tid, .call.number = -1 });
}

void cpu_before_stop(int tid)
{
	struct sighting *sighting = sighting_of(tid);
	struct proc_syscall call;

	sighting->fresh = proc_syscall(tid, &call);
	if (sighting->fresh)
		sighting->call = call;
}

static bool transfer(enum __ptrace_request request, int tid, long set, const void *data,
                     size_t size)
{
	return !ptrace(request, tid, set, &(struct iovec){ (void *)data, size });
}

static void get_vectors(int tid, struct cpu_state *state)
{
	struct scalable_state *scalable = &state->scalable;

	state->unfit =
		!transfer(PTRACE_GETREGSET, tid, NT_PRFPREG, &state->vectors,
	                  sizeof(state->vectors)) ||
		(transfer(PTRACE_GETREGSET, tid, NT_ARM_STREAMING, scalable, SCALABLE_HEADER) &&
	         scalable->flags & SCALABLE_IN_USE && scalable->size > SCALABLE_HEADER);
	if (!transfer(PTRACE_GETREGSET, tid, NT_ARM_SVE, scalable, sizeof(*scalable)) ||
	    !(scalable->flags & SCALABLE_IN_USE))
		scalable->size = 0;
	state->unfit |= scalable->size > sizeof(*scalable);
}

/* What the kernel had been told by a call that it has rewound. */
static int restart_code(const struct user_regs_struct *r)
{
	switch (r->regs[SYSCALL_REGISTER]) {
	case SYS_clock_nanosleep:
		return r->regs[1] & TIMER_ABSTIME ? ERESTARTNOHAND : ERESTART_RESTARTBLOCK;
	case SYS_futex:
		return r->regs[3] && ((r->regs[1] & (unsigned)FUTEX_CMD_MASK) == FUTEX_WAIT ||
		                      (r->regs[1] & (unsigned)FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET)
		               ? ERESTART_RESTARTBLOCK
		               : ERESTARTSYS;
	case SYS_nanosleep:
	case SYS_restart_syscall:
		return ERESTART_RESTARTBLOCK;
	case SYS_msgrcv:
	case SYS_msgsnd:
	case SYS_ppoll:
	case SYS_pselect6:
	case SYS_rt_sigsuspend:
		return ERESTARTNOHAND;
	default:
		return ERESTARTSYS;
	}
}

static bool is_same_call(const struct proc_syscall *call, const struct user_regs_struct *r)
{
	return (uint64_t)call->number == r->regs[SYSCALL_REGISTER] && call->sp == r->sp &&
	       !memcmp(&call->arguments[1], &r->regs[1], 5 * sizeof(uint64_t));
}

static bool is_own_stop(int tid)
{
	siginfo_t info;

	return !ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) &&
	       info.si_code == (PTRACE_EVENT_STOP << 8 | SIGTRAP);
}

static bool is_svc(int tid, uint64_t address)
{
	return (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, address, NULL) == SVC;
}

/* False unless the thread's process has exactly one. */
static bool find_only_epoll(int tid, unsigned long long *fd)
{
	char *path = xasprintf("/proc/%d/fd", tid);
	DIR *folder = opendir(path);
	size_t count = 0;

	for (struct dirent *entry; folder && count < 2 && (entry = readdir(folder));) {
		char target[32] = "";

		if (readlinkat(dirfd(folder), entry->d_name, target, sizeof(target) - 1) > 0 &&
		    !strcmp(target, "anon_inode:[eventpoll]")) {
			*fd = strtoull(entry->d_name, NULL, 10);
			count++;
		}
	}
	if (folder)
		closedir(folder);
	free(path);
	return count == 1;
}

/* Rewinds a call that the stop has made fail, if its first argument can be told. */
static bool rewind_failed(int tid, struct user_regs_struct *r, const struct proc_syscall *call)
{
	long number = (long)r->regs[SYSCALL_REGISTER];
	unsigned long long first = call->arguments[0];

	if (!is_hidden_interruption(number, (long)r->regs[0]) || !is_svc(tid, r->pc - INSN_SIZE) ||
	    !is_own_stop(tid))
		return false;
	if (!(is_same_call(call, r) && call->pc == r->pc) &&
	    !(number == SYS_epoll_pwait && find_only_epoll(tid, &first)))
		return false;
	r->regs[0] = first;
	r->pc -= INSN_SIZE;
	return true;
}

static void find_syscall(int tid, struct registers *registers)
{
	const struct sighting *sighting = sighting_of(tid);
	struct user_regs_struct *r = &registers->user;

	registers->state.interrupted = rewind_failed(tid, r, &sighting->call);
	if (!is_svc(tid, r->pc)) {
		registers->state.returned = sighting->fresh && sighting->call.pc == r->pc &&
		                            is_same_call(&sighting->call, r);
		registers->state.first_argument = sighting->call.arguments[0];
		return;
	}
	registers->syscall = (long)r->regs[SYSCALL_REGISTER];
	if (registers->state.interrupted)
		registers->state.restart = ERESTARTNOHAND;
	else if (sighting->fresh && is_same_call(&sighting->call, r))
		registers->state.restart = restart_code(r);
}

bool registers_get(int tid, struct registers *registers)
{
	*registers = (struct registers){ .syscall = -1 };
	if (!transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, &registers->user,
	              sizeof(registers->user)))
		return false;
	get_vectors(tid, &registers->state);
	find_syscall(tid, registers);
	return true;
}

bool registers_set(int tid, const struct registers *registers)
{
	const struct cpu_state *state = &registers->state;

	if (!state->unfit && state->scalable.size &&
	    !transfer(PTRACE_SETREGSET, tid, NT_ARM_SVE, &state->scalable, state->scalable.size))
		return false;
	return transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS, &registers->user,
	                sizeof(registers->user));
}

/*
 * The kernel decides on a restart by the result that it finds after this stop. It takes two
 * registers from the call that is ending, whatever a tracer sets: x7 at once, and x0 to restart
 * with. borrow_entry() has given that call the thread's own, so no later stop has to mend them.
 */
void registers_resume_syscall(int tid, const struct registers *registers)
{
	struct user_regs_struct user = registers->user;

	if (!registers->state.restart)
		return;
	user.pc += INSN_SIZE;
	user.regs[0] = -(unsigned long long)registers->state.restart;
	transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS, &user, sizeof(user));
}

uint64_t registers_pc(const struct registers *registers)
{
	return registers->user.pc;
}

uint64_t registers_sp(const struct registers *registers)
{
	return registers->user.sp;
}

/* A thread that was stopped just after an indirect branch would insist on a landing pad. */
void registers_move(struct registers *registers, uint64_t pc, uint64_t sp)
{
	registers->user.pc = pc;
	registers->user.sp = sp;
	registers->user.pstate &= ~PSTATE_BRANCH_TYPE;
}

void registers_set_argument(struct registers *registers, unsigned number, uint64_t value)
{
	registers->user.regs[number] = value;
}

bool registers_get_call(const struct registers *registers, struct proc_syscall *call, long *result)
{
	const struct user_regs_struct *r = &registers->user;
	const struct cpu_state *state = &registers->state;

	*call = (struct proc_syscall){ (long)r->regs[SYSCALL_REGISTER], { 0 }, r->sp, r->pc };
	memcpy(call->arguments, r->regs, sizeof(call->arguments));
	if (state->returned) {
		call->arguments[0] = state->first_argument;
		*result = (long)r->regs[0];
		return true;
	}
	call->pc += INSN_SIZE;
	*result = -state->restart;
	return state->restart;
}

void registers_set_call(struct registers *registers, const struct proc_syscall *call, long result)
{
	struct user_regs_struct *r = &registers->user;
	bool again = is_restart(result);

	memcpy(r->regs, call->arguments, sizeof(call->arguments));
	r->regs[SYSCALL_REGISTER] = (unsigned long long)call->number;
	if (!again)
		r->regs[0] = (unsigned long long)result;
	registers_move(registers, again ? call->pc - INSN_SIZE : call->pc, call->sp);
	registers->syscall = again ? call->number : -1;
	registers->state.restart = again ? (int)-result : 0;
	registers->state.returned = false;
}

/*
 * The thread is put back before its call, so the mask of an epoll_pwait() must not stay in force: a
 * signal that it lets in would be handled, and the call would then sleep on. The kernel gives the
 * thread's own mask here, and setting that ends the other.
 */
void registers_hide_interruption(int tid, struct registers *registers)
{
	uint64_t mask;

	if (!registers->state.interrupted)
		return;
	if (!ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &mask))
		ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask);
	registers_set(tid, registers);
}

/* The kernel restarts nothing once the pc has been moved. */
void registers_leave_syscall(struct registers *registers)
{
	registers->syscall = -1;
}

static size_t write_vectors(uint8_t *to, const struct cpu_state *state)
{
	const struct scalable_state *scalable = &state->scalable;
	struct fpsimd_context plain = { .head = { FPSIMD_MAGIC, sizeof(plain) },
		                        .fpsr = state->vectors.fpsr,
		                        .fpcr = state->vectors.fpcr };
	size_t bytes = 32UL * scalable->length + 17UL * scalable->length / 8;
	struct sve_context wide = { .head = { SVE_MAGIC,
		                              (uint32_t)align_up(sizeof(wide) + bytes, 16) },
		                    .vl = scalable->length };

	memcpy(plain.vregs, state->vectors.vregs, sizeof(plain.vregs));
	to = mempcpy(to, &plain, sizeof(plain));
	if (!scalable->size)
		return sizeof(plain);
	memcpy(mempcpy(to, &wide, sizeof(wide)), scalable->registers, bytes);
	return sizeof(plain) + wide.head.size;
}

size_t cpu_home(const struct registers *registers, uint64_t *home)
{
	uint8_t *bytes = (uint8_t *)home;
	size_t terminator = 16;

	if (registers->state.unfit)
		return 0;
	memset(home, 0, CPU_MAX_HOME);
	home[HOME_RESTARTS] = registers->state.restart == ERESTART_RESTARTBLOCK;
	memcpy(bytes + HOME_REGISTERS, &registers->user, sizeof(registers->user));
	return HOME_RECORDS + write_vectors(bytes + HOME_RECORDS, &registers->state) + terminator;
}

bool cpu_site_is_on(uint32_t code)
{
	return (code & BRANCH_MASK) == BRANCH;
}

uint64_t cpu_skip_nops(const struct remote *remote, uint64_t pc)
{
	(void)remote;
	return pc;
}

bool cpu_start_unwinding(Dwfl_Thread *thread, const struct registers *registers, bool all)
{
	Dwarf_Word words[32]; /* x0 to x30, and sp */
	unsigned first = all ? 0 : cpu_dwarf_sp;

	memcpy(words, &registers->user, sizeof(words));
	dwfl_thread_state_register_pc(thread, registers->user.pc);
	return dwfl_thread_state_registers(thread, (int)first, 32 - first, words + first);
}

uint64_t cpu_thread_pointer(int tid)
{
	uint64_t pointer = 0;

	transfer(PTRACE_GETREGSET, tid, NT_ARM_TLS, &pointer, sizeof(pointer));
	return pointer;
}

bool cpu_has_shadow_stack(int tid)
{
	uint64_t state[3]; /* the features that are on, those that are locked, and the pointer */

	return transfer(PTRACE_GETREGSET, tid, NT_ARM_CONTROL_STACK, state, sizeof(state)) &&
	       state[0] & CONTROL_STACK_ON;
}
