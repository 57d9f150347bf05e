/*
 * Seeing a thread end by pthread_exit() or cancellation.
 *
 * glibc stops unwinding at the first frame with the stack pointer of the code that started the
 * thread. That is the thunk of the thread's first function, whose personality routine so never
 * runs. A destructor of thread-specific data tells the recorder instead.
 */
#ifndef RECORD_THREAD_EXIT_H
#define RECORD_THREAD_EXIT_H

void thread_exit_prepare(void);

/*
 * Only at the entry of a function that libc has called. This calls libc in turn, which may change
 * vector registers: such a caller passes nothing in them and expects nothing of them.
 */
void thread_exit_watch(void);

#endif
