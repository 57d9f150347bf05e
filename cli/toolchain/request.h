/* What a compiler's command line asks for. The words themselves are passed on untouched. */
#ifndef CLI_TOOLCHAIN_REQUEST_H
#define CLI_TOOLCHAIN_REQUEST_H

#include <stdbool.h>
#include <stdint.h>

#include "heap/memory.h"

/* The last step that the compiler takes. */
enum stage {
	STAGE_QUERY, /* --version and the like, or a line that the compiler will refuse */
	STAGE_PREPROCESS,
	STAGE_ASSEMBLY,
	STAGE_OBJECT,
	STAGE_PARTIAL_LINK,
	STAGE_LINK,
};

enum input_kind {
	INPUT_SOURCE = 1 << 0, /* C, C++ or Objective-C */
	INPUT_HEADER = 1 << 1,
	INPUT_PREPROCESSED = 1 << 2, /* or a precompiled module */
	INPUT_ASSEMBLY = 1 << 3,
	INPUT_ASSEMBLY_WITH_CPP = 1 << 4,
	INPUT_OTHER = 1 << 5, /* objects, libraries and other languages */
	INPUT_ANY_ASSEMBLY = INPUT_ASSEMBLY | INPUT_ASSEMBLY_WITH_CPP,
	INPUT_COMPILED = INPUT_SOURCE | INPUT_HEADER | INPUT_PREPROCESSED,
};

struct input_file {
	const char *path;
	enum input_kind kind;
};

struct request {
	enum stage stage;
	unsigned inputs;      /* each enum input_kind that is present */
	uint64_t input_bytes; /* the size of the files that are named */
	ARRAY(struct input_file) files;
	bool reads_stdin;
	bool ends_options; /* with "--", after which nothing can be added */
	bool is_dry_run;   /* it only prints, and leaves an earlier output as it is */
	const char *output;
	const char *triple; /* clang's --target */
	const char *narrow; /* -m32, or another option for an ABI that has no sites */
	bool shared, is_static, no_libc;
	bool profiles;           /* -pg, or an option that shapes the calls that it makes */
	bool large_model;        /* -mcmodel=large */
	bool split_stack;        /* -fsplit-stack */
	bool xray;               /* clang's -fxray-instrument, which rules sites out */
	bool rewrites_prologues; /* the linker that it names does, for a split stack */
	bool retpolines;         /* its indirect branches go through thunks */
	bool uses_prefix;        /* a sanitizer keeps a type before each function */
	const char *own_room;    /* its own -fpatchable-function-entry, which overrides ours */
	string_array words;      /* with response files expanded */
};

void request_parse(struct request *request, const char *const *words, size_t count);

#endif
