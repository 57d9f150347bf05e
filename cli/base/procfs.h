/* Small facts about other processes, from /proc. */
#ifndef CLI_BASE_PROCFS_H
#define CLI_BASE_PROCFS_H

#include <stdbool.h>
#include <stdint.h>

#include "heap/memory.h"

#define THREAD_NAME_SIZE 16
#define PROC_DELETED " (deleted)" /* ends the name of a file that has left its folder */

typedef ARRAY(int) pid_array;

/* The inode of the process's PID namespace, or 0. */
uint64_t proc_pid_namespace(int pid);

/* This command's id for the process that calls itself @own_pid in @pid_namespace, or 0. */
int proc_find_process(uint64_t pid_namespace, int own_pid);

/* Likewise for a thread of @pid. */
int proc_find_thread(int pid, int own_tid);

/* Those that have ended too. It reads the status of every process. */
pid_array proc_children(int pid);

/* Whether the two have one mount namespace and the same control groups. */
bool proc_is_same_container(int pid, int other);

/* What follows @name in the thread's status, from the tab on; valid until the next call. */
const char *proc_status_text(int tid, const char *name);
uint64_t proc_status_mask(int tid, const char *name);

/* The first number of a line of the thread's status, such as "Tgid"; 0 if there is none. */
long proc_status_number(int tid, const char *name);

/* How many seccomp filters the thread has. Before Linux 5.9, at most 1. */
long proc_filters(int tid);

/* The letter for the thread's state, or 0 if it is gone. */
int proc_state(int tid);

struct proc_syscall {
	long number;
	uint64_t arguments[6];
	uint64_t sp, pc;
};

/* False unless the thread is blocked in a system call. */
bool proc_syscall(int tid, struct proc_syscall *call);

struct proc_sleep {
	uint64_t since_ns; /* by CLOCK_MONOTONIC; 0 if unknown */
	long count;        /* as proc_sleeps() */
};

/* How often the thread has given up its CPU. */
long proc_sleeps(int tid);

/* When a thread that is asleep last ran. This moves the caller to that CPU for a moment. */
struct proc_sleep proc_sleep(int tid);

/* Field @number of the thread's stat, counted from 1 as in proc(5); 0 if there is none. */
uint64_t proc_stat_number(int tid, unsigned number);

/* Every process. */
pid_array proc_all(void);

/* How long the thread has run, and how long it has waited for a CPU. */
bool proc_scheduled(int tid, uint64_t *ran_ns, uint64_t *waited_ns);

bool proc_thread_name(int pid, int tid, char name[THREAD_NAME_SIZE]);

enum program_match {
	PROGRAM_OTHER,
	PROGRAM_SAME,
	PROGRAM_DELETED, /* it was there, and has been removed or replaced since */
};

/* Whether the process's executable is at @path. */
enum program_match proc_match_program(int pid, const char *path);

/* If a deleted file is mapped at @address, a path by which root can open it. Allocated. */
char *proc_deleted_file(int pid, uint64_t address);

/* The command line, quoted for a shell and allocated; NULL if it is gone. */
char *proc_command(int pid);

#endif
