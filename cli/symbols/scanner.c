#include "cli/symbols/scanner.h"

const struct scanner *scanner_by_machine(unsigned machine)
{
	switch (machine) {
	case EM_X86_64:
		return &scanner_x86_64;
	case EM_AARCH64:
		return &scanner_aarch64;
	default:
		return NULL;
	}
}
