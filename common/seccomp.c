#include "common/seccomp.h"

#include <link.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stdbool.h>

#include "common/macros.h"

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

struct bpf_machine {
	uint32_t a, x;
	uint32_t memory[BPF_MEMWORDS];
	union {
		struct seccomp_data call;
		uint32_t words[sizeof(struct seccomp_data) / sizeof(uint32_t)];
	};
};

static uint32_t load(const struct bpf_machine *machine, struct sock_filter op)
{
	switch (BPF_MODE(op.code)) {
	case BPF_ABS:
		return machine->words[op.k / sizeof(uint32_t) % ARRAY_SIZE(machine->words)];
	case BPF_MEM:
		return machine->memory[op.k % BPF_MEMWORDS];
	case BPF_LEN:
		return sizeof(machine->call);
	default:
		return op.k;
	}
}

static uint32_t compute(unsigned operation, uint32_t a, uint32_t b)
{
	switch (operation) {
	case BPF_ADD:
		return a + b;
	case BPF_SUB:
		return a - b;
	case BPF_MUL:
		return a * b;
	case BPF_DIV:
		return a / b;
	case BPF_AND:
		return a & b;
	case BPF_OR:
		return a | b;
	case BPF_XOR:
		return a ^ b;
	case BPF_LSH:
		return a << b % 32;
	case BPF_RSH:
		return a >> b % 32;
	default:
		return -a;
	}
}

/* How many instructions a jump passes over. */
static uint32_t distance(struct sock_filter op, uint32_t a, uint32_t b)
{
	switch (BPF_OP(op.code)) {
	case BPF_JA:
		return op.k;
	case BPF_JEQ:
		return a == b ? op.jt : op.jf;
	case BPF_JGT:
		return a > b ? op.jt : op.jf;
	case BPF_JGE:
		return a >= b ? op.jt : op.jf;
	default:
		return a & b ? op.jt : op.jf;
	}
}

/* Returns the filter's action. 0 kills. */
static uint32_t run(struct bpf_machine *machine, const struct sock_filter *filter, size_t length)
{
	for (size_t at = 0; at < length; at++) {
		struct sock_filter op = filter[at];
		unsigned class = BPF_CLASS(op.code);
		uint32_t operand = BPF_SRC(op.code) == BPF_X ? machine->x : op.k;

		if (class == BPF_RET)
			return BPF_RVAL(op.code) == BPF_A ? machine->a : op.k;
		if (class == BPF_ALU && BPF_OP(op.code) == BPF_DIV && !operand)
			return 0;
		if (class == BPF_LD || class == BPF_LDX)
			*(class == BPF_LD ? &machine->a : &machine->x) = load(machine, op);
		else if (class == BPF_ST || class == BPF_STX)
			machine->memory[op.k % BPF_MEMWORDS] =
				class == BPF_ST ? machine->a : machine->x;
		else if (class == BPF_ALU)
			machine->a = compute(BPF_OP(op.code), machine->a, operand);
		else if (class == BPF_JMP)
			at += distance(op, machine->a, operand);
		else if (BPF_MISCOP(op.code) == BPF_TAX)
			machine->x = machine->a;
		else
			machine->a = machine->x;
	}
	return 0;
}

enum seccomp_verdict seccomp_judge(const struct sock_filter *filter, size_t length, int number,
                                   const uint64_t arguments[6])
{
	struct bpf_machine machine; /* not by an initialiser, which may call memset() */
	uint32_t action;

	machine.a = machine.x = 0;
	for (size_t i = 0; i < BPF_MEMWORDS; i++)
		machine.memory[i] = 0;
	machine.call.nr = number;
	machine.call.arch = __ehdr_start.e_machine | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE;
	machine.call.instruction_pointer = (uintptr_t)seccomp_judge;
	for (size_t i = 0; i < ARRAY_SIZE(machine.call.args); i++)
		machine.call.args[i] = arguments[i];
	action = run(&machine, filter, length) & SECCOMP_RET_ACTION_FULL;
	if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG)
		return SECCOMP_ALLOWS;
	return action == SECCOMP_RET_ERRNO ? SECCOMP_REFUSES : SECCOMP_HARMS;
}
