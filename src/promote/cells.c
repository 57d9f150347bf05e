/* A module's room for stubs. Cells are handed out in order and last as long as the module. */
#include "arch_text.h"
#include "base/memory.h"
#include "base/string.h"
#include "promote/internal.h"
#include "text/code.h"
#include "text/text.h"

struct arch_stub cell_stub(const struct promoter *promoter, const struct cell *cell)
{
	return (struct arch_stub){ promoter->code + (cell - promoter->cells) * CELL_SIZE, cell->reg,
		                   cell->keeps_flags };
}

/* An unwinder in a jump's stub goes on as if it stood at the jump, whose frame may be anything. */
static struct cell_frame frame_of_jump(const uint8_t *site)
{
	return (struct cell_frame){ .resume = (uintptr_t)site + 1 };
}

struct cell *cell_add_gate(struct promoter *promoter, struct branch *branch, unsigned reg,
                           bool keeps_flags)
{
	if (promoter->cells_used + ARCH_GATE_CELLS > promoter->cell_count)
		return NULL;

	struct cell *gate = &promoter->cells[promoter->cells_used];

	for (size_t i = 0; i < ARCH_GATE_CELLS; i++) {
		if (branch)
			gate[i].frame = frame_of_jump(branch_site(promoter, branch));
		else
			gate[i].frame.popped = sizeof(void *);
		gate[i].frame.deeper = i ? CELL_SIZE : ARCH_GATE_DEEPER;
	}
	gate->gate.promoter = promoter;
	gate->gate.branch = branch;
	gate->reg = (uint8_t)reg;
	gate->is_gate = true;
	gate->keeps_flags = keeps_flags;
	promoter->cells_used += ARCH_GATE_CELLS;
	return gate;
}

struct cell *cell_add_node(struct promoter *promoter, struct branch *branch, uintptr_t target)
{
	if (promoter->cells_used == promoter->cell_count)
		return NULL;

	struct cell *node = &promoter->cells[promoter->cells_used++];
	const struct cell *gate = branch->gate;

	node->frame.resume = gate->frame.resume;
	node->frame.popped = gate->frame.popped;
	node->frame.deeper = CELL_SIZE;
	node->reg = gate->reg;
	node->keeps_flags = gate->keeps_flags;
	node->node.target = target;
	node->node.next = branch->nodes;
	branch->nodes = node;
	return node;
}

static size_t first_unwritten_page(const struct promoter *promoter)
{
	return align_down(promoter->cells_written * CELL_SIZE, page_size());
}

static void fill_pages(void *draft, size_t size, void *data)
{
	const struct promoter *promoter = data;
	size_t start = first_unwritten_page(promoter);

	bytes_fill(draft, ARCH_CELL_FILL, size);
	bytes_copy(draft, promoter->code + start, promoter->cells_written * CELL_SIZE - start);
	for (size_t i = promoter->cells_written; i < promoter->cells_used;) {
		struct cell *cell = &promoter->cells[i];
		struct arch_stub stub = cell_stub(promoter, cell);
		uint8_t *out = (uint8_t *)draft + i * CELL_SIZE - start;

		if (cell->is_gate) {
			arch_make_gate(out, &stub, &promote_countdown, promoter->bridge, cell);
			i += ARCH_GATE_CELLS;
		} else {
			/* Its links are set before anything leads to it. */
			arch_make_node(out, &stub, &cell->node.target, stub.code);
			i++;
		}
	}
}

/* Threads may be running in the first page. Its replacement has the same code where they are. */
int cells_write(struct promoter *promoter)
{
	if (promoter->cells_written == promoter->cells_used)
		return 0;

	size_t start = first_unwritten_page(promoter);
	size_t size = align_up(promoter->cells_used * CELL_SIZE, page_size()) - start;
	int error = code_map_fill(promoter->code + start, size, fill_pages, promoter);

	if (!error)
		promoter->cells_written = promoter->cells_used;
	return error;
}
