/* There are no prefixes to switch. x86_64/arch_smp.h describes each name. */
#ifndef ARCH_SMP_H
#define ARCH_SMP_H

#define ARCH_SMP_SWITCHES 0
#define ARCH_SMP_LOCKED 0
#define ARCH_SMP_UNLOCKED 0
#define ARCH_FAR_JUMP_SIZE 1
#define arch_make_far_jump(out, to) ((void)(to))

#endif
