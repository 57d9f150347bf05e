/* A USDT probe, as the command hands it to the runtime. It follows its entry: see abi/entry.h. */
#ifndef ABI_PROBE_H
#define ABI_PROBE_H

#include <latent/item.h>

/* Registers go by DWARF's numbers. These two are no registers. */
#define PROBE_NONE 0xff
#define PROBE_MODULE 0xfe /* where the module starts */

/* The value is @base + (@index << @shift) + @offset, or what lies there if @indirect. */
struct probe_argument {
	int64_t offset;
	uint8_t base, index, shift, indirect;
	uint8_t size;
	uint8_t kind; /* enum latent_kind */
} __attribute__((packed));

struct probe {
	uint32_t address;   /* of the NOP, from the module's start */
	uint32_t semaphore; /* likewise, or 0: a count of listeners that the program looks at */
	uint32_t count;
	struct probe_argument arguments[LATENT_MAX_ARGUMENTS];
};

#endif
