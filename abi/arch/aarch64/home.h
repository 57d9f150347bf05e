/*
 * A borrowed thread's way home on aarch64. Assembly includes this file.
 *
 * No instruction restores every register and the pc at once, so the way home is a signal frame for
 * rt_sigreturn(). That call also forgets what restart_syscall() would resume. But a thread that is
 * about to make that call has no use for x0, and goes home through it.
 */
#ifndef ABI_ARCH_AARCH64_HOME_H
#define ABI_ARCH_AARCH64_HOME_H

#define HOME_RESTARTS 0 /* not 0: go through x0 */
#define HOME_FRAME 16   /* a siginfo_t and a ucontext_t */
#define HOME_CONTEXT (HOME_FRAME + 128)
#define HOME_STACK (HOME_CONTEXT + 16)
#define HOME_MASK (HOME_CONTEXT + 40)
#define HOME_REGISTERS (HOME_CONTEXT + 184) /* x0 to x30, sp, pc and pstate */
#define HOME_RECORDS (HOME_CONTEXT + 464)   /* of the vector registers */

#endif
