/* What DWARF's own location of a parameter tells of the function's first instruction. */
#ifndef CLI_SYMBOLS_VALUES_LOCATION_H
#define CLI_SYMBOLS_VALUES_LOCATION_H

#include "cli/symbols/convention.h"
#include "cli/symbols/values/producer.h"
#include "cli/symbols/values/type.h"

/* A function whose parameters are being looked for. */
struct callee {
	const struct convention *convention;
	struct producer producer;
	Dwarf_Die entry;
	uint64_t address, body; /* its own code starts after its site */
	const uint8_t *code;    /* from its address on */
	size_t code_size;
};

struct location {
	struct value_place registers; /* those for arguments that hold it, or its address */
	struct value_place constant;  /* a value that it has for its whole life, or at first */
	enum passing passing;
	bool exists;    /* at the start */
	bool is_list;   /* it moves */
	bool computed;  /* it is the result of an expression, so it has been assigned to */
	int64_t slot;   /* where its home or its address is among the stack arguments; or -1 */
	bool in_frame;  /* its home is in the function's own frame */
	bool in_memory; /* its home is there, or among the stack arguments */
	uint64_t home;  /* if so, from the frame's base */
	unsigned __int128 named; /* a bit for each register that it names, by DWARF's number */
};

struct location location_at_entry(struct callee *callee, Dwarf_Die *parameter);

/* A bit for each of the first 64 bytes of @parameter that is ever anything but a constant. */
uint64_t location_live_bytes(Dwarf_Die *parameter);

/* The registers that the function's first instructions store in the home that @location names. */
struct value_place location_stored(struct callee *callee, const struct location *location,
                                   struct type *type);

/* Whether nothing in @location speaks against @place. */
bool location_allows(const struct location *location, const struct value_place *place);

/* DWARF's number of the register that holds @part. */
unsigned part_register(const struct value_part *part, const struct convention *convention);

#endif
