/* Another process, as /proc shows it. Nothing here stops it. */
#ifndef CLI_ATTACH_REMOTE_H
#define CLI_ATTACH_REMOTE_H

#include <latent/note.h>
#include <stdbool.h>
#include <stdint.h>

#include "abi/control.h"
#include "heap/memory.h"

struct remote_mapping {
	uint64_t start, end, offset;
	bool executable;
	char *path; /* of a file, or "[vdso]"; else NULL */
};

struct remote_table {
	uint32_t version;
	uint64_t start, stop;
};

struct remote_module {
	const struct remote_mapping *first;
	const char *path; /* as the process sees it */
	uint64_t bias, start, end;
	uint64_t code_end; /* of its last executable segment */
	struct remote_table tables[LATENT_NOTE_TYPES];
};

typedef ARRAY(int) id_array;

struct remote {
	int pid;
	int view;   /* a thread that is alive: the first may have left */
	int memory; /* of this program image: it reads nothing after an exec or the end */
	ARRAY(struct remote_mapping) mappings;
	ARRAY(struct remote_module) modules;
	uint64_t control_address; /* of the acting copy of liblatent; 0 if there is none */
	struct control control;   /* its pointers are the process's; fields that it lacks are 0 */
};

/* False after a message that says what stands in the way and what to do about it. */
bool remote_open(struct remote *remote, int pid);
/* Reads the mappings, the modules and the control block again. */
void remote_refresh(struct remote *remote);
void remote_close(struct remote *remote);

bool remote_read(const struct remote *remote, uint64_t address, void *to, size_t size);
/* Also writes to code, privately. */
bool remote_write(const struct remote *remote, uint64_t address, const void *from, size_t size);

/* Whether the process still runs the program that it ran when it was opened. */
bool remote_is_there(const struct remote *remote);

const struct remote_module *remote_module_at(const struct remote *remote, uint64_t address);

/* Opens the module's file, even if it is deleted or lies under another root. -1 on failure. */
int remote_module_open(const struct remote *remote, const struct remote_module *module);

/* The threads that have not ended; to be freed. */
id_array remote_threads(const struct remote *remote);

/* Reads -p's value into an int. */
struct option_spec;
const char *option_set_pid(const struct option_spec *option, void *field, const char *text);

#endif
