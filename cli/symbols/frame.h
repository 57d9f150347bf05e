/* Just enough of .eh_frame to tell where functions lie and where their frames are. */
#ifndef CLI_SYMBOLS_FRAME_H
#define CLI_SYMBOLS_FRAME_H

#include "cli/symbols/image.h"

struct frame_cursor {
	const uint8_t *at, *end;
};

struct cie {
	const uint8_t *record;
	uint64_t code_factor;
	int64_t data_factor;
	uint64_t return_column;
	uint8_t encoding, table_encoding;
	bool has_tables;
	bool is_for_signals;
	bool augmented;
	struct frame_cursor program;
};

struct frame_reader {
	const uint8_t *start;
	uint64_t address;
	struct frame_cursor rest;
	struct cie cie; /* the last one used */
};

#define CFA_BY_EXPRESSION 0xffffU

/* From @start up to @end, the canonical frame address is @offset above the register @base. */
struct frame_row {
	uint64_t start, end;
	uint64_t base; /* a DWARF register number, or CFA_BY_EXPRESSION */
	int64_t offset;
};

struct fde {
	uint64_t start, end;
	uint64_t table;     /* the address of its table of landing pads, or 0 */
	bool has_no_caller; /* by the rows so far: it starts a thread, or returns from a signal */
	/* The rest belongs to fde_next_row(). */
	const struct cie *cie;
	struct frame_cursor initial, program;
	struct frame_row row, remembered[4];
	unsigned depth;
};

void frame_reader_init(struct frame_reader *reader, const struct image *image);
/* @fde is valid until the next call. */
bool frame_reader_next(struct frame_reader *reader, struct fde *fde);
/* Gives the rows in order. They end early at an instruction that is not understood. */
bool fde_next_row(struct fde *fde, struct frame_row *row);

/* Where an exception can resume a function. */
struct landing_pads {
	struct frame_cursor sites;
	uint64_t base;
	uint8_t encoding;
};

void landing_pads_open(struct landing_pads *pads, const struct image *image, const struct fde *fde);
/* Gives 0 for a call that has none. */
bool landing_pads_next(struct landing_pads *pads, uint64_t *pad);

#endif
