/* Whether a file can be traced, what it lacks, and the fix. */
#ifndef CLI_TOOLCHAIN_DIAGNOSIS_H
#define CLI_TOOLCHAIN_DIAGNOSIS_H

#include "cli/symbols/binary.h"
#include "heap/memory.h"

#define FIX_STRIPPED "Install its debug package, or set DEBUGINFOD_URLS to a server that has it."

enum severity {
	FINDING_OK,
	FINDING_NOTE,
	FINDING_WARNING, /* a trace would lack something */
	FINDING_ERROR,   /* there would be no trace */
};

struct finding {
	enum severity severity;
	char *text;
	char *fix; /* a sentence, or NULL */
};

struct diagnosis {
	ARRAY(struct finding) findings;
	bool errors_only; /* so what is slow, and can only give a note, is left out */
};

/* Adds findings about the file at @path and the libraries it needs. Nothing is run. */
void diagnose_file(struct diagnosis *diagnosis, const char *path);

/* Adds findings about the sites of one module, if it has any, and returns their number. */
size_t diagnose_sites(struct diagnosis *diagnosis, struct binary *binary, const char *name);

/* The same for a module without any, and the functions that can be traced all the same. */
size_t diagnose_entries(struct diagnosis *diagnosis, struct binary *binary, const char *name);

void diagnosis_add(struct diagnosis *diagnosis, enum severity severity, const char *fix,
                   const char *format, ...) PRINTF_LIKE(4, 5);
enum severity diagnosis_worst(const struct diagnosis *diagnosis);
void diagnosis_free(struct diagnosis *diagnosis);

/*
 * Why running @command, which is looked up in PATH, gives no trace, and the fix: allocated lines
 * for a message. NULL if nothing in the file explains it.
 */
char *diagnose_untraced(const char *command);

/* Whether @command is an executable that `-P '*'` would reach into. */
bool can_move_entries(const char *command);

/* If so, `latent cc` cannot build it. */
bool is_written_in_rust(const char *command);

#endif
