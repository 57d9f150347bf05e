#include "arch_edge.h"

#include <stddef.h>

#include "arch_text.h"

struct thunk {
	const struct edge *edge;
	uint32_t load_edge, load_exit, call, mark;
	uint64_t unused;
} __attribute__((may_alias));

_Static_assert(sizeof(struct thunk) == THUNK_SIZE, "thunks lie side by side");
_Static_assert(offsetof(struct thunk, load_edge) == THUNK_RETURNED &&
                       offsetof(struct thunk, mark) == THUNK_MARK_AT,
               "the unwind information says so");

void arch_edge_thunk(uint8_t *code, uintptr_t address, const struct edge *edge, uint32_t number)
{
	(void)address, (void)number;
	*(struct thunk *)code = (struct thunk){
		.edge = edge,
		.load_edge = 0x58ffffd0,                       /* ldr x16, . - 8 */
		.load_exit = 0xf9400211 | EDGE_EXIT / 8 << 10, /* ldr x17, [x16, #EDGE_EXIT] */
		.call = 0xd63f0220,                            /* blr x17 */
		.mark = A64_BRK | THUNK_MARK << 5,
	};
}
