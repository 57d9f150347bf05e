/*
 * The USDT probes of a file. Each is a NOP of one byte, so instructions before or after it have to
 * move to make room for a jump. docs/usdt.md gives the rules.
 */
#ifndef CLI_SYMBOLS_ENTRIES_PROBES_H
#define CLI_SYMBOLS_ENTRIES_PROBES_H

#include "abi/probe.h"
#include "cli/symbols/entries/entries.h"

/* Addresses are the file's own. */
struct probe_site {
	uint64_t address;   /* of the NOP */
	uint64_t semaphore; /* or 0 */
	char *name;         /* "provider:name" */
	size_t count;
	/* PROBE_MODULE stands for the file's address 0. One that cannot be read is opaque. */
	struct probe_argument arguments[LATENT_MAX_ARGUMENTS];

	/* The rest is set by probes_judge(). */
	const char *obstacle; /* why it is left alone, as a clause; or NULL */
	const char *refusal;  /* of its file, if that is the obstacle: as in struct entries */
	uint64_t start, end;  /* of what moves, the NOP included */
	bool imports;         /* as in struct function_entry */
};

typedef ARRAY(struct probe_site) probe_array;

/* By address. It leaves out the notes of latent's own tracepoints. */
probe_array probes_read(struct binary *binary);
void probes_free(probe_array *probes);

/* This decodes the whole file. */
void probes_judge(probe_array *probes, struct binary *binary);

/* As entry_move(). It needs room for MOVED_ENTRY_MAX bytes and a struct probe. */
bool probe_move(struct binary *binary, const struct probe_site *site, uint64_t start,
                struct moved_entry *moved);

/* Reads an x86-64 operand of a note, such as "-4@8(%rbp)". It is opaque if that fails. */
struct probe_argument probe_argument_parse(const char *text, const struct image *image);

#endif
