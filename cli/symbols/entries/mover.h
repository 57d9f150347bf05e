/* Decoding instructions and rewriting them to run elsewhere, for each CPU. */
#ifndef CLI_SYMBOLS_ENTRIES_MOVER_H
#define CLI_SYMBOLS_ENTRIES_MOVER_H

#include "abi/entry.h"
#include "cli/symbols/scanner.h"

/* Only a loop back into the first instructions makes them this many bytes. */
#define MOVE_MAX 64
#define MOVE_MAX_CODE 248
#define MOVE_MAX_FIXUPS 8

enum flow {
	FLOW_ON,
	FLOW_BRANCH, /* to @target, or on */
	FLOW_CALL,   /* of @target, or of whatever a register or memory holds if that is 0 */
	FLOW_JUMP,   /* likewise */
	FLOW_END,    /* a return or a trap */
};

struct instruction {
	uint64_t address;
	const uint8_t *bytes;
	uint8_t length;
	enum flow flow;
	uint64_t target;
	uint64_t operand;  /* an address that it gives relative to its own, or 0 */
	uint64_t constant; /* a number that may be an address if the file is not relocated */
	uint32_t flags_read, flags_written;
	bool accesses;       /* the memory at @operand, as opposed to taking its address */
	bool is_padding;     /* a NOP or a trap, as lie between functions */
	bool is_landing;     /* indirect branches may have to find it where it is */
	bool is_pinned;      /* it works nowhere else, or the kernel knows it by its address */
	bool faults_blindly; /* it may fault, and would do so where no unwinder finds its way */
	bool grows_stack;    /* as only a prologue does */
	bool uses_red_zone;
	bool is_probe; /* the mover's caller sets this */
};

/* Zero all but @code and @memory to begin. */
struct code_decoder {
	struct code code;
	size_t at;
	void *memory; /* optional, for speed: the mover's @memory_size bytes, which start as zeros
	               */
	uint64_t pages[32]; /* what each register has of an address that takes two instructions */
};

/* As struct moved_entry, with addresses of the file. */
struct moved_code {
	uint8_t code[MOVE_MAX_CODE];
	size_t size, start;
	struct {
		size_t offset;
		uint64_t target; /* 0 for the site's stub */
	} fixups[MOVE_MAX_FIXUPS];
	struct {
		uint64_t origin;
		uint8_t state;
	} cells[MOVE_MAX_CODE / ENTRY_CELL_SIZE];
	size_t fixup_count, cell_count;
	uint8_t flags;
};

struct mover {
	size_t jump_size;
	size_t long_size; /* of a jump that reaches any address, or 0 */
	size_t hop_size;  /* of a shorter jump, or 0 */
	size_t alignment; /* of instructions */
	/* The frame at a function's entry, as in struct frame_row. */
	uint64_t entry_base;
	int64_t entry_offset;
	uint32_t all_flags;
	bool has_word_tables; /* a jump table holds 32-bit distances from its own start */
	size_t memory_size;
	/* Reads the instruction at the decoder's place, and leaves that as it is. */
	bool (*decode)(struct code_decoder *decoder, struct instruction *instruction);
	/*
	 * Adds to @moved, which is zeroed, the @count instructions that follow the landing pad
	 * @pad, which may be NULL. Branches among them lead to their starts. False if it cannot be
	 * done.
	 */
	bool (*move)(const struct instruction *pad, const struct instruction *instructions,
	             size_t count, struct moved_code *moved);
};

extern const struct mover mover_x86_64, mover_aarch64;

/* NULL for another CPU. */
const struct mover *mover_by_machine(unsigned machine);

/* The code from @start up to @end, or as much of it as the file has. */
struct code_decoder decoder_open(const struct image *image, uint64_t start, uint64_t end);

/* False at the end, and at bytes that are no instruction. */
static inline bool decoder_next(const struct mover *mover, struct code_decoder *decoder,
                                struct instruction *instruction)
{
	if (decoder->at >= decoder->code.size || !mover->decode(decoder, instruction))
		return false;
	decoder->at += instruction->length;
	return true;
}

static inline uint64_t instruction_end(const struct instruction *instruction)
{
	return instruction->address + instruction->length;
}

/* These append to the code, and return false if it is full. */
bool moved_append(struct moved_code *moved, const void *bytes, size_t size);
/* For what lies @back bytes before its end. */
bool moved_aim(struct moved_code *moved, size_t back, uint64_t target);

#endif
