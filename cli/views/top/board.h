/* The figures of `latent top`, and its table as lines of text. */
#ifndef CLI_VIEWS_TOP_BOARD_H
#define CLI_VIEWS_TOP_BOARD_H

#include "cli/analysis/profile.h"
#include "cli/views/top/waits.h"

enum board_order {
	BOARD_BY_SELF,
	BOARD_BY_CALLS,
	BOARD_BY_P99,
	BOARD_BY_NAME,
};

/* By enum board_order, ending with NULL. */
extern const char *const board_order_words[];

/* The calls that ended in some stretch of time. Empty when zeroed. */
struct period {
	ARRAY(struct call_stats) functions; /* by index */
	uint64_t lost;
	uint64_t ns;
};

struct board {
	struct trace *trace;
	struct period current, last, whole;
	ARRAY(struct waits) waits; /* by thread */
	enum board_order order;
	char filter[64]; /* a part of a name, or a PATTERN; empty for all */
};

typedef ARRAY(char *) board_lines;

/* Counts calls into @board->current. */
struct trace_watcher board_watcher(struct board *board);

/* Ends the current period, which lasted @ns. */
void board_turn(struct board *board, uint64_t ns);

/* A summary, the columns' titles and at most @rows rows, for @width columns or, with 0, any. */
board_lines board_table(const struct board *board, const struct period *period, size_t rows,
                        size_t width);
void board_lines_free(board_lines *lines);

void board_free(struct board *board);

#endif
