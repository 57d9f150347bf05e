/* What changes when a person is watching: colour, width, a pager and a progress bar. */
#ifndef CLI_BASE_TERMINAL_H
#define CLI_BASE_TERMINAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_RED,
	STYLE_GREEN,
	STYLE_YELLOW,
	STYLE_CYAN,
};

const char *style_code(enum style style);

/* Whether @fd is a terminal with colour that NO_COLOR does not forbid. */
bool terminal_has_colour(int fd);

/* The columns of the terminal on @fd, or 0 if it is none. COLUMNS overrides a terminal's own. */
size_t terminal_width(int fd);

/* Whether SIGHUP is ignored, as it is for a command that nohup has started. */
bool hangup_is_ignored(void);

/*
 * Sends standard output, if that is a terminal, through LATENT_PAGER, PAGER or less, for which the
 * command waits when it exits. Commands use out_paged() instead.
 */
void pager_start(void);

/*
 * Shows how far long work has come, if standard error is a terminal and half a second has passed.
 * It reads the clock, so call it for each chunk of work and not for each event.
 */
void progress_update(const char *label, uint64_t done, uint64_t total);
/* Takes the bar off the screen. Messages do that by themselves. */
void progress_clear(void);
/* Likewise, and for good: the screen now belongs to the output. */
void progress_disable(void);

#endif
