/* Running the compiler and its tools. Commands are looked up in PATH. */
#ifndef CLI_TOOLCHAIN_PROCESS_H
#define CLI_TOOLCHAIN_PROCESS_H

#include "heap/memory.h"

/* These end latent with a message if the command cannot be started. */
_Noreturn void process_exec(string_array *command);
/* Returns a shell-style exit status. Signals that would end latent go to the command. */
int process_run(string_array *command);
/* The same with all that it prints discarded. */
int process_run_quietly(string_array *command);
/* The command's standard output, allocated, or NULL if it failed. Its errors are not shown. */
char *process_output(string_array *command);

/* The file that running @name would start, allocated, or NULL. */
char *process_find(const char *name);

/* Everything left in @fd, allocated and followed by a NUL. Returns NULL with errno set. */
char *read_all(int fd, size_t *size);

/* Splits @text in place into words, with the quotes and backslashes of a response file. */
void split_words(char *text, string_array *words);

void push_words(string_array *command, const char *const *words, size_t count);
#define push(command, ...)                                        \
	push_words(command, (const char *const[]){ __VA_ARGS__ }, \
	           ARRAY_SIZE(((const char *const[]){ __VA_ARGS__ })))

#endif
