/* Running the compiler and its tools. Commands are looked up in PATH. */
#ifndef CLI_TOOLCHAIN_PROCESS_H
#define CLI_TOOLCHAIN_PROCESS_H

#include <stdbool.h>

#include "heap/memory.h"

/* What a command has printed. Each text is followed by a NUL. */
struct transcript {
	char *out, *err;
	size_t out_size, err_size;
};

/* These end latent with a message if the command cannot be started. */
_Noreturn void process_exec(string_array *command);
/* Returns a shell-style exit status. Signals that would end latent go to the command. */
int process_run(string_array *command);
/* The same, but what it prints replaces the contents of @said, which starts zeroed. */
int process_run_held(string_array *command, struct transcript *said);
/* The same for a question: it reads nothing, and answers in English. */
int process_ask(string_array *command, struct transcript *said);

bool transcript_mentions(const struct transcript *said, const char *text);
void transcript_print(const struct transcript *said);
void transcript_free(struct transcript *said);

/* The file that running @name would start, allocated, or NULL. */
char *process_find(const char *name);

/* Splits @text in place into words, with the quotes and backslashes of a response file. */
void split_words(char *text, string_array *words);

void push_words(string_array *command, const char *const *words, size_t count);
#define push(command, ...)                                        \
	push_words(command, (const char *const[]){ __VA_ARGS__ }, \
	           ARRAY_SIZE(((const char *const[]){ __VA_ARGS__ })))

#endif
