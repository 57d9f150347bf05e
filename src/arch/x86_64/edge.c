#include "arch_edge.h"

#include <stddef.h>

struct thunk {
	uint8_t call[2];
	int32_t target;
	uint8_t push[2];
	int32_t return_address;
	uint8_t store[4];
	uint32_t number;
	uint8_t jump[2];
	int32_t exit;
	uint8_t traps[6];
} __attribute__((packed, may_alias));

_Static_assert(sizeof(struct thunk) == THUNK_SIZE, "thunks lie side by side");
_Static_assert(offsetof(struct thunk, store) == THUNK_PUSHED, "the unwind information says so");

static int32_t displacement(const void *to, uintptr_t next_instruction)
{
	return (int32_t)((uintptr_t)to - next_instruction);
}

void arch_edge_thunk(uint8_t *code, uintptr_t address, const struct edge *edge, uint32_t number)
{
	*(struct thunk *)code = (struct thunk){
		.call = { 0xff, 0x15 },
		.target = displacement(&edge->target, address + offsetof(struct thunk, push)),
		.push = { 0xff, 0x35 },
		.return_address = displacement(&edge->return_address,
		                               address + offsetof(struct thunk, store)),
		.store = { 0xc7, 0x44, 0x24, (uint8_t)EXIT_EDGE },
		.number = number,
		.jump = { 0xff, 0x25 },
		.exit = displacement(&edge->exit, address + offsetof(struct thunk, traps)),
		.traps = { 0xcc, 0xcc, 0xcc, 0xcc, 0xcc, 0xcc },
	};
}
