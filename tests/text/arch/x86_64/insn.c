/* The length decoder against objdump, over all of libc, AVX-512 included. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "arch_insn.h"
#include "arch_text.h"
#include "check.h"

#define FWAIT 0x9b /* objdump joins it to the next instruction */

/* A line is "address:\tbytes\ttext". */
static bool check_line(char *line)
{
	char *at = strchr(line, '\t'), *text = at ? strchr(at + 1, '\t') : NULL;
	uint8_t code[ARCH_INSN_MAX] = { 0 }, moved[ARCH_INSN_MAX];
	size_t length = 0;

	if (!text || strstr(text, "(bad)") || strstr(text, ".byte"))
		return false;
	while (length < sizeof(code) && at[1] != ' ' && at[1] != '\t')
		code[length++] = (uint8_t)strtoul(at, &at, 16);
	if (code[0] == FWAIT)
		return false;
	memcpy(moved, code, sizeof(code));

	bool right = arch_insn_length(code, sizeof(code)) == length &&
	             arch_insn_length(code, length - 1) == 0 &&
	             arch_relocate(moved, length, code + 1, code);

	if (right && strstr(text, "(%rip)") && !strstr(text, "0x0(%rip)"))
		right = memcmp(moved, code, length) != 0;
	else if (right && !strchr(text, '<'))
		right = memcmp(moved, code, length) == 0;
	if (!right)
		fputs(line, stderr);
	CHECK(right);
	return true;
}

static void nops_are_one_instruction(void)
{
	uint8_t code[100];

	for (size_t length = 1; length <= ARCH_INSN_MAX; length++) {
		arch_make_nop(code, length);
		CHECK(arch_is_one_insn(code, length));
		CHECK_EQ(arch_is_nop(code), length == ARCH_BRANCH_SIZE);
	}
	CHECK(arch_is_one_insn((const uint8_t *)"\xc3\xcc\xcc\xcc\xcc", 5));
	CHECK(!arch_is_one_insn((const uint8_t *)"\x66\x66\x90\x66\x90", 5));
}

int main(void)
{
	char *command, *line = NULL;
	size_t size = 0, checked = 0;
	Dl_info libc;

	nops_are_one_instruction();
	CHECK(dladdr(dlsym(RTLD_NEXT, "fputs"), &libc));
	CHECK(asprintf(&command, "objdump -d --insn-width=15 '%s'", libc.dli_fname) > 0);

	FILE *listing = popen(command, "r");

	CHECK(listing);
	while (getline(&line, &size, listing) > 0)
		checked += check_line(line);
	free(line);
	free(command);
	CHECK_EQ(pclose(listing), 0);
	CHECK(checked > 10000);
	return 0;
}
