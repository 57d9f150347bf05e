#include "cli/symbols/entries/mover.h"

#include <string.h>

const struct mover *mover_by_machine(unsigned machine)
{
	return machine == EM_X86_64 ? &mover_x86_64 : machine == EM_AARCH64 ? &mover_aarch64 : NULL;
}

struct code_decoder decoder_open(const struct image *image, uint64_t start, uint64_t end)
{
	struct code_decoder decoder = { .code.address = start };

	decoder.code.bytes = image_rest(image, start, &decoder.code.size);
	decoder.code.size = min(decoder.code.size, end - start);
	return decoder;
}

bool moved_append(struct moved_code *moved, const void *bytes, size_t size)
{
	if (size > sizeof(moved->code) - moved->size)
		return false;
	memcpy(moved->code + moved->size, bytes, size);
	moved->size += size;
	return true;
}

bool moved_aim(struct moved_code *moved, size_t back, uint64_t target)
{
	if (moved->fixup_count == MOVE_MAX_FIXUPS)
		return false;
	moved->fixups[moved->fixup_count].offset = moved->size - back;
	moved->fixups[moved->fixup_count++].target = target;
	return true;
}
