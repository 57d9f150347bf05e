/* No instruction is known. x86_64/arch_insn.h describes each name. */
#ifndef ARCH_INSN_H
#define ARCH_INSN_H

#define arch_is_one_insn(code, size) 0
#define arch_has_breakpoint(code, size) 0
#define arch_relocate(code, size, from, to) 0

#endif
