// Runs functions and probes one instruction at a time, and unwinds from each: with the libunwind
// that the argument names, or else with libgcc. With another argument it also leaves from each in
// turn, as a cancellation does, and a destructor has to run.
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <link.h>
#include <sys/sdt.h>
#include <ucontext.h>
#include <unwind.h>

#define KEEP extern "C" __attribute__((noipa))
#define TRAP_FLAG 0x100

/* clang-format off */
#define FUNCTION(name, body)                                                            \
	extern "C" long name(long, long (*)(long));                                     \
	__asm__(".text; .p2align 4; .type " #name ", @function\n" #name ": .cfi_startproc\n" \
	        body "\n.cfi_endproc; .size " #name ", . - " #name "; .p2align 4")
#define PUSH "push %rbx; .cfi_adjust_cfa_offset 8; .cfi_offset %rbx, -16;"
#define POP "pop %rbx; .cfi_adjust_cfa_offset -8; .cfi_restore %rbx;"

FUNCTION(by_copy, PUSH "mov %rdi, %rbx; lea 1(%rbx), %rax;" POP "ret");
FUNCTION(by_branch, "test %edi, %edi; jg 1f; dec %edi; 1: mov %rdi, %rax; ret");
FUNCTION(by_loop, "1: dec %rdi; jg 1b; mov %rdi, %rax; ret");
FUNCTION(by_load, PUSH "mov number(%rip), %rbx; lea (%rbx, %rdi), %rax;" POP "ret");
FUNCTION(by_sum, "add number(%rip), %rsi; mov %rdi, %rax; ret");
FUNCTION(by_call, PUSH "call callee;" POP "ret");
FUNCTION(by_register, PUSH "mov %rsi, %rbx; call *%rbx;" POP "ret");
FUNCTION(by_pointer, PUSH "call *pointer(%rip);" POP "ret");
FUNCTION(by_jump, "jmp callee");
FUNCTION(by_far_jump, "jmp *pointer(%rip)");
/* clang-format on */

KEEP long callee(long x)
{
	return 2 * x;
}

long number = 100, (*pointer)(long) = callee;

KEEP long by_probe(long x, long (*function)(long))
{
	x = function(x);
	x += number;
	STAP_PROBE1(steps, early, x);
	x = function(x);
	STAP_PROBE1(steps, late, x);
	return x + number;
}

static volatile bool stepping;
static long steps, leave_at, destroyed, lost;
static void *caller;
static sigjmp_buf back;
static int (*other_backtrace)(void **, int);

static _Unwind_Reason_Code seek_caller(_Unwind_Context *context, void *found)
{
	*(bool *)found |= (void *)_Unwind_GetIP(context) == caller;
	return _URC_NO_REASON;
}

static bool finds_caller()
{
	void *frames[32];
	bool found = false;

	if (!other_backtrace)
		_Unwind_Backtrace(seek_caller, &found);
	for (int i = other_backtrace ? other_backtrace(frames, 32) : 0; i--;)
		found |= frames[i] == caller;
	return found;
}

static _Unwind_Reason_Code stop_at_caller(int, _Unwind_Action actions, _Unwind_Exception_Class,
                                          _Unwind_Exception *, _Unwind_Context *context, void *)
{
	if (actions & _UA_END_OF_STACK || (void *)_Unwind_GetIP(context) == caller)
		siglongjmp(back, 1);
	return _URC_NO_REASON;
}

// Leaving from each of the recorder's hundreds of instructions would take long.
static int is_in_library(dl_phdr_info *object, size_t, void *address)
{
	for (auto *each = object->dlpi_phdr; each < object->dlpi_phdr + object->dlpi_phnum; each++)
		if (*object->dlpi_name && each->p_flags & PF_X &&
		    (uintptr_t)address - object->dlpi_addr - each->p_vaddr < each->p_memsz)
			return true;
	return false;
}

static void on_step(int, siginfo_t *, void *context)
{
	static _Unwind_Exception cancellation;
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	if (!stepping) {
		registers[REG_EFL] &= ~TRAP_FLAG;
		return;
	}
	registers[REG_EFL] |= TRAP_FLAG;
	if (!dl_iterate_phdr(is_in_library, (void *)registers[REG_RIP]) && ++steps == leave_at)
		_Unwind_ForcedUnwind(&cancellation, stop_at_caller, nullptr);
	if (!leave_at && !finds_caller() && !lost++)
		fprintf(stderr, "no callers at %llx\n", registers[REG_RIP]);
}

KEEP long step_through(long (*function)(long, long (*)(long)))
{
	long result;

	stepping = true;
	__asm__ volatile("int3" ::: "memory");
	result = function(3, callee);
	stepping = false;
	return result;
}

// The unwinder has to bring @kept back into a register.
KEEP long guard(long (*function)(long, long (*)(long)), long kept)
{
	struct Guard {
		long kept;
		~Guard()
		{
			destroyed += kept;
		}
	} guard{ kept };

	caller = __builtin_return_address(0);
	steps = 0;
	return step_through(function);
}

// False once the function has fewer steps than that.
KEEP bool leave(long (*function)(long, long (*)(long)), long step)
{
	leave_at = step;
	destroyed = 0;
	if (!sigsetjmp(back, 1))
		guard(function, 77);
	stepping = false;
	lost += destroyed != 77;
	return steps == leave_at;
}

// Its cache takes a return address for the instruction that starts there, so that is kept empty.
static void take_libunwind(void *library)
{
	if (!library)
		abort();
	other_backtrace = (decltype(other_backtrace))dlsym(library, "unw_backtrace");
	((int (*)(void *, int))dlsym(library, "_ULx86_64_set_caching_policy"))(
		*(void **)dlsym(library, "_ULx86_64_local_addr_space"), 0);
}

int main(int argc, char **argv)
{
	static long (*const functions[])(long, long (*)(long)) = {
		by_copy,     by_branch,  by_loop, by_load,     by_sum,   by_call,
		by_register, by_pointer, by_jump, by_far_jump, by_probe,
	};
	struct sigaction action = {};
	long all = 0;

	if (argc > 1 && *argv[1] == '/')
		take_libunwind(dlopen(argv[1], RTLD_NOW));
	action.sa_sigaction = on_step;
	action.sa_flags = SA_SIGINFO;
	sigaction(SIGTRAP, &action, nullptr);
	for (auto function : functions) {
		function(3, callee); /* the first call of a thread is long */
		leave_at = 0;
		printf("%ld\n", guard(function, 1));
		all += steps;
		for (long step = 1; argc > 1 && *argv[1] != '/' && leave(function, step); step++)
			;
	}
	fprintf(stderr, "%ld steps, %ld without callers\n", all, lost);
	return lost != 0;
}
