/*
 * A flight recorder inside the program, with no `latent record`. See docs/flight-recorder.md.
 *
 * Every function here may be called from any thread, and in the child of a fork(), which goes on
 * recording in a copy of the rings. Only latent_record_mark() is for signal handlers. On a CPU
 * whose code cannot be patched, the others return -ENOTSUP.
 */
#ifndef LATENT_RECORD_H
#define LATENT_RECORD_H

#include <latent/module.h>
#include <stddef.h>

LATENT_API_BEGIN

struct latent_record_opts {
	size_t size LATENT_OPTIONAL;         /* sizeof(struct latent_record_opts) */
	const char *pattern LATENT_OPTIONAL; /* the functions to record, as for a hook; NULL: all */
	const char *exclude LATENT_OPTIONAL; /* but not these; may be NULL */
	size_t ring_size LATENT_OPTIONAL;    /* bytes that each thread keeps; 0: 8 MiB */
	size_t buffer_size LATENT_OPTIONAL;  /* for all; 0: 64 rings, and at least 128 MiB */
	const char *tracepoints LATENT_OPTIONAL; /* to record, as "db:*"; NULL: all; "": none */
};

/*
 * Records calls in every module, now and later, and forgets any earlier recording. @opts may be
 * NULL. It first waits for any thread that is still writing an event of that recording. Returns
 * 0, or:
 *
 *	-EALREADY  the program is recording itself already
 *	-EBUSY     `latent record` or `latent top` is recording it
 *	-ENOENT    no function that is loaded matches the pattern
 *	-EILSEQ    no site could be patched: they are five one-byte NOPs, and threads run
 *	-ETIMEDOUT such a thread has not gone on for ten seconds; the earlier recording is kept
 *	-EINVAL, -E2BIG, -ENOMEM, or an error of latent_text_commit()
 */
int latent_record_start(const struct latent_record_opts *opts);

/* Puts the code back. The rings stay, for snapshots. 0, or -ENOENT if no recording was started. */
int latent_record_stop(void);

/*
 * Adds @text to this thread's events, whether the program or `latent record` is recording, and
 * otherwise does nothing. The first 255 bytes count.
 */
void latent_record_mark(const char *text);

/*
 * Writes what the rings hold as a trace file, while the other threads run on. It calls malloc().
 * An older trace is replaced only by a whole one. Returns 0, -ENODATA if no recording was ever
 * started, -EEXIST if @path is a file that is no trace, -ENOMEM, or the error from the file.
 */
int latent_record_snapshot(const char *path);

LATENT_API_END

#endif
