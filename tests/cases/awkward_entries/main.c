/* Functions without sites whose first five bytes are hard to move. Each is traced exactly or left
 * alone. */
#include <stdio.h>

#define FUNCTION(name, body)                                                              \
	".globl " #name "\n.type " #name ", @function\n" #name ":\n.cfi_startproc\n" body \
	"\n.cfi_endproc\n.size " #name ", . - " #name "\n"

__asm__(".pushsection .data\ncounter: .long 0\n.popsection\n.pushsection .text\n"
        /* The operand is relative to the end of the instruction, which has an immediate after it.
         */
        FUNCTION(bump, "addl $3, counter(%rip)\n mov counter(%rip), %eax\n ret") FUNCTION(
		short_branch,
		"test %edi, %edi\n je 1f\n lea 1(%rdi), %eax\n ret\n 1: mov $7, %eax\n ret")
                FUNCTION(loop_into_entry,
                         "xor %eax, %eax\n 1: add %edi, %eax\n dec %edi\n jg 1b\n ret")
        /* Going round again is no call. */
        FUNCTION(loop_to_first_byte, "1: add %edi, %esi\n dec %edi\n jg 1b\n mov %esi, %eax\n ret")
                FUNCTION(shared_body,
                         "mov %edi, %eax\n .Lshared: add $2, %eax\n add $1000, %eax\n ret")
                        FUNCTION(enters_shared_body,
                                 "lea 1000(%rdi), %eax\n jmp .Lshared") FUNCTION(one_byte, "ret")
                                FUNCTION(neighbour, "mov $5, %eax\n ret") FUNCTION(
					calls_first,
					"push %rax\n .cfi_adjust_cfa_offset 8\n call *%rdi\n add $1, %eax\n"
					"pop %rcx\n .cfi_adjust_cfa_offset -8\n ret") ".popsection");

int bump(void), short_branch(int), loop_into_entry(int), loop_to_first_byte(int, int);
int shared_body(int), enters_shared_body(int), neighbour(void), calls_first(int (*)(void));
void one_byte(void);

int main(void)
{
	long sum = 0;

	for (int i = 0; i < 100; i++) {
		sum = sum * 3 + bump() + short_branch(i & 1) + loop_into_entry(5) +
		      loop_to_first_byte(4, i);
		one_byte();
		sum = (sum + shared_body(i) + enters_shared_body(i) + calls_first(neighbour)) %
		      1000003;
	}
	printf("%ld\n", sum);
	return 0;
}
