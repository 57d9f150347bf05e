#include "module/frames.h"

#define DW_EH_PE_udata4 0x03
#define DW_EH_PE_sdata4 0x0b
#define DW_EH_PE_pcrel 0x10
#define DW_EH_PE_datarel 0x30

/* .eh_frame_hdr, in the one encoding that linkers use. */
struct frame_index {
	uint8_t version;
	uint8_t frames_encoding, count_encoding, table_encoding;
	int32_t frames;
	uint32_t count;
	struct {
		int32_t start, frame;
	} table[];
};

static const struct frame_index *find_index(const struct module *module)
{
	for (size_t i = 0; i < module->phdr_count; i++) {
		const struct frame_index *index =
			(const void *)(module->bias + module->phdrs[i].p_vaddr);

		if (module->phdrs[i].p_type == PT_GNU_EH_FRAME &&
		    module->phdrs[i].p_memsz >= sizeof(*index) && index->version == 1 &&
		    index->frames_encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4) &&
		    index->count_encoding == DW_EH_PE_udata4 &&
		    index->table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4))
			return index;
	}
	return NULL;
}

static uintptr_t start_of(const struct frame_index *index, uint32_t at)
{
	return (uintptr_t)index + (uintptr_t)(intptr_t)index->table[at].start;
}

uintptr_t frames_next_start(const struct module *module, uintptr_t address)
{
	const struct frame_index *index = find_index(module);
	uint32_t count = index ? index->count : 0, low = 0, high = count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (start_of(index, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low < count ? start_of(index, low) : UINTPTR_MAX;
}
