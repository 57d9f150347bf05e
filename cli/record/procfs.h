/* Small facts about other processes, from /proc. */
#ifndef CLI_RECORD_PROCFS_H
#define CLI_RECORD_PROCFS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The inode of the process's PID namespace, or 0. */
uint64_t proc_pid_namespace(int pid);

/* This command's id for the process that calls itself @own_pid in @pid_namespace, or 0. */
int proc_find_process(uint64_t pid_namespace, int own_pid);

/* Likewise for a thread of @pid. */
int proc_find_thread(int pid, int own_tid);

bool proc_thread_name(int pid, int tid, char name[16]);

/* The command line, quoted for a shell and allocated; NULL if it is gone. */
char *proc_command(int pid);

/* @words, which ends with NULL, quoted for a shell and allocated. */
char *shell_line(char *const *words);

#endif
