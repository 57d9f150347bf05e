/* The board on a terminal, and the keys that change it. */
#ifndef CLI_VIEWS_TOP_DISPLAY_H
#define CLI_VIEWS_TOP_DISPLAY_H

#include <stdio.h>

#include "cli/views/top/board.h"

struct display {
	struct screen *terminal; /* NULL unless it is open */
	const char *title;
	bool whole;  /* shows the whole run, not the last period */
	bool typing; /* keys go to the filter */
};

/* Whether TERM names a terminal that can do this. */
bool display_fits(void);

void display_open(struct display *display, FILE *in, FILE *out);
void display_draw(const struct display *display, const struct board *board);

/* Acts on the keys that have been pressed. False if one was to quit. */
bool display_take_keys(struct display *display, struct board *board);

/* Accepts one that is not open. */
void display_close(struct display *display);

#endif
