/* The code that `latent cc --promote` links into each module. */
#include <elf.h>
#include <string.h>

#include "abi/branches.h"
#include "cli/toolchain/branches.h"

#define CALL 0xe8
#define JUMP 0xe9
#define TWO_BYTE_OPCODE 0x0f
#define CONDITIONAL_JUMP 0x80

/* No operand relative to %rip is preceded by one of these bytes: its ModRM byte is below 0x40. */
static bool decode(unsigned type, const uint8_t *field, size_t before, struct linked_branch *branch)
{
	int32_t displacement;

	if ((type != R_X86_64_PLT32 && type != R_X86_64_PC32) || before < 1)
		return false;
	if (field[-1] == CALL || field[-1] == JUMP)
		branch->site = -1;
	else if (before >= 2 && field[-2] == TWO_BYTE_OPCODE &&
	         (field[-1] & 0xf0) == CONDITIONAL_JUMP)
		branch->site = -2;
	else
		return false;
	memcpy(&displacement, field, sizeof(displacement));
	branch->to = (int64_t)sizeof(displacement) + displacement;
	branch->is_call = field[-1] == CALL;
	return true;
}

/* A call whose predicted return spins. It is in bytes, since `call` may be an assembler macro. */
#define CAPTURE_SPECULATION                       \
	".byte 0xe8, 7, 0, 0, 0\n" /* call 2f */  \
	"pause\n"                  /* 1: */       \
	"lfence\n"                                \
	".byte 0xeb, 0xf9\n"         /* jmp 1b */ \
	".cfi_adjust_cfa_offset 8\n" /* 2: */

/* It is weak, so a program that has thunks of its own still links. */
static void write_thunk(FILE *out, const char *reg)
{
	fprintf(out,
	        ".irp name, __x86_indirect_thunk_%s\n"
	        ".weak \\name\n"
	        ".hidden \\name\n"
	        ".type \\name, @function\n"
	        "\\name:\n"
	        ".cfi_startproc\n"
	        ".byte 0x0f, 0x1f, 0x44, 0, 0\n" /* the NOP that becomes a jump to the gate */
	        CAPTURE_SPECULATION "mov %%%s, (%%rsp)\n"
	        "ret\n"
	        ".cfi_endproc\n"
	        ".size \\name, . - \\name\n"
	        ".endr\n"
	        ".balign %d, 0xcc\n",
	        reg, reg, THUNK_SIZE);
}

/* Steps over the red zone and calls the handler by a retpoline. See struct arch_miss. */
static const char bridge[] = ".type __latent_bridge, @function\n"
			     "__latent_bridge:\n"
			     ".Lbridge:\n"
			     ".cfi_startproc\n"
			     "lea -128(%rsp), %rsp\n"
			     ".cfi_adjust_cfa_offset 128\n"
			     ".byte 0xe8\n" /* call 1f */
			     ".long 1f - . - 4\n"
			     "lea 128(%rsp), %rsp\n"
			     ".cfi_adjust_cfa_offset -128\n"
			     "ret\n"
			     ".cfi_endproc\n"
			     "1:\n"
			     ".cfi_startproc\n" CAPTURE_SPECULATION "lea 8(%rsp), %rsp\n"
			     ".cfi_adjust_cfa_offset -8\n"
			     "pushq .Lhandler(%rip)\n"
			     ".cfi_adjust_cfa_offset 8\n"
			     "ret\n"
			     ".cfi_endproc\n"
			     ".size __latent_bridge, . - __latent_bridge\n"
			     ".section .bss.latent_handler, \"aw\", @nobits\n"
			     ".balign 8\n"
			     ".Lhandler: .zero 8\n";

/*
 * DWARF expressions over the struct cell_frame of the cell that holds %rip:
 *
 *	CFA            = %rsp + popped + (%rip % CELL_SIZE >= deeper ? 8 : 0)
 *	return address = resume ? resume : the word below the CFA
 */
/* clang-format off */
#define FRAME                                                                   \
	"0x80, 0, 0x09, -64 & 0xff, 0x1a, "  /* breg16 0; const1s -64; and */   \
	"0x0c, .Lbyte0, .Lbyte1, .Lbyte2, .Lbyte3, 0x22, " /* const4u; plus */

static const char cell_unwind_rule[] =
	".cfi_escape 0x0f, 42, 0x77, 0, "    /* def_cfa_expression: breg7 0 */
	FRAME "0x23, 8, 0x94, 1, 0x22, "     /* plus_uconst; deref_size 1; plus */
	"0x80, 0, 0x08, 63, 0x1a, "          /* breg16 0; const1u 63; and */
	FRAME "0x23, 9, 0x94, 1, "           /* plus_uconst; deref_size 1 */
	"0x2a, 0x33, 0x24, 0x22\n"           /* ge; lit3; shl; plus */
	".cfi_escape 0x16, 16, 20, "         /* val_expression %rip, given the CFA */
	FRAME "0x06, 0x12, 0x28, 4, 0, "     /* deref; dup; bra to the end */
	"0x13, 0x38, 0x1c, 0x06\n";          /* drop; lit8; minus; deref */
/* clang-format on */

_Static_assert(CELL_SIZE == 64 && offsetof(struct cell_frame, popped) == 8 &&
                       offsetof(struct cell_frame, deeper) == 9,
               "the unwind rule spells these out");

static void write_cells(FILE *out, size_t size)
{
	for (unsigned i = 0; i < sizeof(uint32_t); i++)
		fprintf(out, ".set .Lbyte%u, %zu\n", i, size >> 8 * i & 0xff);
	fprintf(out,
	        ".section .bss.latent_cells, \"aw\", @nobits\n"
	        ".balign 4096\n"
	        "__latent_promoted:\n"
	        ".Lcells:\n"
	        ".cfi_startproc\n"
	        "%s"
	        ".skip %zu\n"
	        ".cfi_endproc\n"
	        ".size __latent_promoted, . - __latent_promoted\n"
	        ".skip %zu\n",
	        cell_unwind_rule, size, size);
}

static void write_thunks(FILE *out, size_t cell_count)
{
	static const char *const registers[THUNK_COUNT] = {
		"rax", "rcx", "rdx", "rbx", NULL,  "rbp", "rsi", "rdi",
		"r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15",
	};

	for (size_t i = 0; i < THUNK_COUNT; i++) {
		if (registers[i])
			write_thunk(out, registers[i]);
		else
			fprintf(out, ".skip %d, 0xcc\n", THUNK_SIZE);
	}
	fputs(bridge, out);
	write_cells(out, cell_count * CELL_SIZE);
}

const struct branch_target branch_target_x86_64 = {
	.gcc_flag = "-mindirect-branch=thunk-extern",
	.clang_flag = "-mretpoline-external-thunk",
	.decode = decode,
	.write_thunks = write_thunks,
};
