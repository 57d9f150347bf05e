/* Another process, as /proc shows it. Nothing here stops it. */
#ifndef CLI_ATTACH_REMOTE_H
#define CLI_ATTACH_REMOTE_H

#include <latent/note.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "abi/control.h"
#include "heap/memory.h"

struct remote_mapping {
	uint64_t start, end, offset;
	bool writable, executable;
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
	uint64_t data;     /* the start of its first writable one, or 0 */
	uint64_t dynamic;  /* of its dynamic section, or 0 */
	struct remote_table tables[LATENT_NOTE_TYPES];
};

typedef ARRAY(int) id_array;

struct remote {
	int pid;
	int view;   /* a thread that is alive: the first may have left */
	int memory; /* of this program image: it reads nothing after an exec or the end */
	ARRAY(struct remote_mapping) mappings;
	ARRAY(struct remote_module) modules;
	bool has_go;
	uint64_t control_address; /* of the acting copy of liblatent; 0 if there is none */
	struct control control;   /* its pointers are the process's; fields that it lacks are 0 */
	struct {
		uint64_t runtime, loader, slack; /* see code.h; 0 for none */
		struct code_use *use;
	} code;
};

/* These wait for a program that is just starting. The first says what stands in the way. */
bool remote_open(struct remote *remote, int pid);
bool remote_try_open(struct remote *remote, int pid);
/* Reads the mappings, the modules and the control block again. */
void remote_refresh(struct remote *remote);
void remote_close(struct remote *remote);

bool remote_read(const struct remote *remote, uint64_t address, void *to, size_t size);
bool remote_write(const struct remote *remote, uint64_t address, const void *from, size_t size);

/* Whether a thread could use these bytes, which lie below its stack pointer. */
bool remote_is_stack(const struct remote *remote, uint64_t address, size_t size);

/* What the process's descriptor @fd is open on; zeros if that cannot be told. */
struct stat remote_file(const struct remote *remote, uint64_t fd);

/* A descriptor for the same open file as its @fd, or -1. That takes Linux 5.6. */
int remote_copy_file(const struct remote *remote, int fd);

/* Whether the process still runs the program that it ran when it was opened. */
bool remote_is_there(const struct remote *remote);

/* If it does not, what completes "process 1 ..."; else NULL. */
const char *remote_fate(const struct remote *remote);

/* Whether it has a copy of liblatent, and none that has run its constructor. */
bool remote_runtime_is_starting(const struct remote *remote);

const struct remote_mapping *remote_mapping_at(const struct remote *remote, uint64_t address);
const struct remote_module *remote_module_at(const struct remote *remote, uint64_t address);

/* Opens the module's file, even if it is deleted or lies under another root. -1 on failure. */
int remote_module_open(const struct remote *remote, const struct remote_module *module);

/* Also true if it has gone. */
bool thread_is_exiting(int tid);

/* The threads that have not ended; to be freed. */
id_array remote_threads(const struct remote *remote);

/* Reads -p's value into an int. */
struct option_spec;
const char *option_set_pid(const struct option_spec *option, void *field, const char *text);

#endif
