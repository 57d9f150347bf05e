#include "cli/attach/cpu.h"

#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "cli/attach/restart.h"

#define SYSCALL_SIZE 2
#define JUMP 0xe9
#define JUMP_BY_POINTER 0x25ff
#define NOP 0x90
#define SIZE_PREFIX 0x66
#define SITE_SIZE 5

const bool cpu_restarts_from_any_stop = true;
const size_t cpu_red_zone = 128;
const unsigned cpu_dwarf_sp = 7;
const size_t cpu_call_size = 8;
const size_t cpu_syscall_size = SYSCALL_SIZE;

void cpu_before_stop(int tid)
{
	(void)tid;
}

/*
 * To restart a call, the kernel puts its number where the result was and steps back, but still
 * counts the thread as inside it. The instruction has left the address of the next one in rcx.
 */
static bool is_wound_back(const struct user_regs_struct *r)
{
	return r->rcx == r->rip + SYSCALL_SIZE &&
	       (r->rax == r->orig_rax || r->rax == SYS_restart_syscall);
}

bool registers_get(int tid, struct registers *registers)
{
	if (ptrace(PTRACE_GETREGS, tid, NULL, &registers->user))
		return false;
	registers->syscall = (long)registers->user.orig_rax;
	if (is_wound_back(&registers->user))
		registers_leave_syscall(registers);
	return true;
}

bool registers_set(int tid, const struct registers *registers)
{
	return !ptrace(PTRACE_SETREGS, tid, NULL, &registers->user);
}

uint64_t registers_pc(const struct registers *registers)
{
	return registers->user.rip;
}

uint64_t registers_sp(const struct registers *registers)
{
	return registers->user.rsp;
}

void registers_move(struct registers *registers, uint64_t pc, uint64_t sp)
{
	registers->user.rip = pc;
	registers->user.rsp = sp;
}

void registers_set_argument(struct registers *registers, unsigned number, uint64_t value)
{
	struct user_regs_struct *r = &registers->user;
	unsigned long long *const places[] = { &r->rdi, &r->rsi, &r->rdx, &r->r10, &r->r8, &r->r9 };

	*places[number] = value;
}

bool registers_get_call(const struct registers *registers, struct proc_syscall *call, long *result)
{
	const struct user_regs_struct *r = &registers->user;

	*call = (struct proc_syscall){
		registers->syscall, { r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9 }, r->rsp, r->rip
	};
	*result = (long)r->rax;
	return registers->syscall >= 0;
}

void registers_set_call(struct registers *registers, const struct proc_syscall *call, long result)
{
	for (unsigned i = 0; i < ARRAY_SIZE(call->arguments); i++)
		registers_set_argument(registers, i, call->arguments[i]);
	registers_move(registers, call->pc, call->sp);
	registers->user.rcx = call->pc;
	registers->syscall = call->number;
	registers->user.orig_rax = (unsigned long long)call->number;
	registers->user.rax = (unsigned long long)result;
}

void registers_hide_interruption(int tid, struct registers *registers)
{
	if (!is_hidden_interruption(registers->syscall, (long)registers->user.rax))
		return;
	registers->user.rax = (unsigned long long)-ERESTARTNOHAND;
	registers_set(tid, registers);
}

void registers_leave_syscall(struct registers *registers)
{
	registers->user.orig_rax = ~0ULL;
	registers->syscall = -1;
}

/* The registers say it all. */
void registers_resume_syscall(int tid, const struct registers *registers)
{
	(void)tid, (void)registers;
}

size_t cpu_home(const struct registers *registers, uint64_t *home)
{
	const struct user_regs_struct *r = &registers->user;
	long again = syscall_to_restart(registers->syscall, (long)r->rax);
	const uint64_t words[] = {
		again < 0 ? r->rax : (uint64_t)again,
		r->rbx,
		r->rcx,
		r->rdx,
		r->rsi,
		r->rdi,
		r->rbp,
		r->r8,
		r->r9,
		r->r10,
		r->r11,
		r->r12,
		r->r13,
		r->r14,
		r->r15,
		again < 0 ? r->rip : r->rip - SYSCALL_SIZE,
		r->cs,
		r->eflags,
		r->rsp,
		r->ss,
	};

	memcpy(home, words, sizeof(words));
	return sizeof(words);
}

bool cpu_site_is_on(uint32_t code)
{
	return (uint8_t)code == JUMP || (uint16_t)code == JUMP_BY_POINTER;
}

static uint8_t byte_at(const struct remote *remote, uint64_t address)
{
	uint8_t byte;

	return remote_read(remote, address, &byte, 1) ? byte : 0;
}

/* Of a one-byte NOP, with the prefixes by which the runtime joins five of them; or 0. */
static size_t nop_length(const struct remote *remote, uint64_t pc)
{
	size_t prefixes = 0;

	while (prefixes < SITE_SIZE - 1 && byte_at(remote, pc + prefixes) == SIZE_PREFIX)
		prefixes++;
	return byte_at(remote, pc + prefixes) == NOP ? prefixes + 1 : 0;
}

/*
 * A thread is at the start of an instruction, so these bytes are a NOP there, site or not. The byte
 * before may be padding, with a whole site to follow: only the end of the run is surely outside.
 */
uint64_t cpu_skip_nops(const struct remote *remote, uint64_t pc)
{
	uint8_t before = byte_at(remote, pc - 1);
	size_t length;

	if (before == NOP || before == SIZE_PREFIX)
		while ((length = nop_length(remote, pc)))
			pc += length;
	return pc;
}

bool cpu_start_unwinding(Dwfl_Thread *thread, const struct registers *registers, bool all)
{
	const struct user_regs_struct *r = &registers->user;
	const Dwarf_Word words[] = {
		r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8,
		r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15, r->rip,
	};

	if (all)
		return dwfl_thread_state_registers(thread, 0, ARRAY_SIZE(words), words);
	return dwfl_thread_state_registers(thread, (int)cpu_dwarf_sp, 1, &words[cpu_dwarf_sp]) &&
	       dwfl_thread_state_registers(thread, ARRAY_SIZE(words) - 1, 1,
	                                   &words[ARRAY_SIZE(words) - 1]);
}

uint64_t cpu_thread_pointer(int tid)
{
	struct user_regs_struct user;

	return ptrace(PTRACE_GETREGS, tid, NULL, &user) ? 0 : user.fs_base;
}

bool cpu_has_shadow_stack(int tid)
{
	return strstr(proc_status_text(tid, "x86_Thread_features"), "shstk");
}
