/* libdw allocates for each frame that it is asked about, which is too slow for every function. */
#include "cli/symbols/frame.h"

#include <dwarf.h>
#include <string.h>

#include "common/macros.h"

/* Real ones have a handful of bytes. Each FDE runs its CIE's program again. */
#define CIE_SIZE_MAX 256

/* Reading past the end gives zeros. */
static uint64_t take(struct frame_cursor *cursor, size_t size)
{
	uint64_t value = 0;

	if (size > (size_t)(cursor->end - cursor->at)) {
		cursor->at = cursor->end;
		return 0;
	}
	memcpy(&value, cursor->at, size);
	cursor->at += size;
	return value;
}

static uint64_t take_leb(struct frame_cursor *cursor, bool is_signed)
{
	uint64_t value = 0, byte;
	unsigned shift = 0;

	do {
		byte = take(cursor, 1);
		value |= (byte & 0x7f) << shift;
		shift += 7;
	} while (byte & 0x80 && shift < 64);
	return is_signed && byte & 0x40 && shift < 64 ? value | ~0ULL << shift : value;
}

static struct frame_cursor take_block(struct frame_cursor *cursor, uint64_t size)
{
	struct frame_cursor block = { .at = cursor->at };

	cursor->at += min(size, (uint64_t)(cursor->end - cursor->at));
	block.end = cursor->at;
	return block;
}

static uint64_t take_encoded(struct frame_cursor *cursor, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_uleb128:
		return take_leb(cursor, false);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)take(cursor, 4);
	case DW_EH_PE_udata4:
		return take(cursor, 4);
	default:
		return take(cursor, 8);
	}
}

/* A pointer that lies at @address. Zero stays zero. */
static uint64_t take_pointer(struct frame_cursor *cursor, uint8_t encoding, uint64_t address)
{
	uint64_t value = take_encoded(cursor, encoding);

	return value && (encoding & 0x70) == DW_EH_PE_pcrel ? value + address : value;
}

static void read_augmentation(struct cie *cie, const char *letters, struct frame_cursor data)
{
	for (; *letters; letters++) {
		if (*letters == 'R')
			cie->encoding = (uint8_t)take(&data, 1);
		else if (*letters == 'P')
			take_encoded(&data, (uint8_t)take(&data, 1));
		else if (*letters == 'L')
			cie->table_encoding = (uint8_t)take(&data, 1);
		cie->has_tables |= *letters == 'L' && cie->table_encoding != DW_EH_PE_omit;
		cie->is_for_signals |= *letters == 'S';
	}
}

static bool read_cie(struct cie *cie, struct frame_cursor rest)
{
	const uint8_t *record = rest.at;
	uint64_t size = take(&rest, 4);
	struct frame_cursor body = take_block(&rest, size);
	const char *letters;

	*cie = (struct cie){ 0 };
	if (size > CIE_SIZE_MAX || take(&body, 4) || !take(&body, 1) ||
	    !memchr(body.at, 0, (size_t)(body.end - body.at)))
		return false;
	letters = (const char *)body.at;
	body.at += strlen(letters) + 1;
	cie->code_factor = take_leb(&body, false);
	cie->data_factor = (int64_t)take_leb(&body, true);
	cie->return_column = take_leb(&body, false);
	cie->augmented = letters[0] == 'z';
	if (cie->augmented)
		read_augmentation(cie, letters, take_block(&body, take_leb(&body, false)));
	cie->program = body;
	cie->record = record;
	return true;
}

void frame_reader_init(struct frame_reader *reader, const struct image *image)
{
	const Elf64_Shdr *section = image_section(image, ".eh_frame");
	const Elf64_Phdr *index = image_segment(image, PT_GNU_EH_FRAME);
	const int32_t *header = index ? image_at(image, index->p_vaddr, 2, sizeof *header) : NULL;
	size_t size = 0;

	*reader = (struct frame_reader){ 0 };
	if (section) {
		reader->address = section->sh_addr;
		reader->start = image_contents(image, section, 1, &size);
	} else if (header) {
		reader->address = index->p_vaddr + sizeof *header + (uint64_t)header[1];
		reader->start = image_rest(image, reader->address, &size);
	}
	if (reader->start)
		reader->rest = (struct frame_cursor){ reader->start, reader->start + size };
}

static bool read_fde(struct frame_reader *reader, struct frame_cursor body, struct fde *fde)
{
	struct cie *cie = &reader->cie;
	uint64_t here = (uint64_t)(body.at - reader->start), back = take(&body, 4);
	struct frame_cursor record = { .end = reader->rest.end }, extra = { body.at, body.at };

	if (!back || back > here)
		return false;
	record.at = reader->start + (here - back);
	if (cie->record != record.at && !read_cie(cie, record))
		return false;
	fde->start = take_encoded(&body, cie->encoding);
	if ((cie->encoding & 0x70) == DW_EH_PE_pcrel)
		fde->start += reader->address + here + 4;
	fde->end = fde->start + take_encoded(&body, cie->encoding);
	if (cie->augmented)
		extra = take_block(&body, take_leb(&body, false));
	here = reader->address + (uint64_t)(extra.at - reader->start);
	fde->table = cie->has_tables ? take_pointer(&extra, cie->table_encoding, here) : 0;
	fde->has_no_caller = cie->is_for_signals;
	fde->cie = cie;
	fde->initial = cie->program;
	fde->program = body;
	fde->row = (struct frame_row){ .start = fde->start };
	fde->depth = 0;
	return fde->start < fde->end;
}

bool frame_reader_next(struct frame_reader *reader, struct fde *fde)
{
	uint64_t size;

	while ((size = take(&reader->rest, 4)))
		if (read_fde(reader, take_block(&reader->rest, size), fde))
			return true;
	return false;
}

/* Instructions about other registers than the CFA's. Returns false for an unknown one. */
static bool skip_instruction(struct frame_cursor *program, unsigned opcode)
{
	switch (opcode) {
	case DW_CFA_nop:
	case DW_CFA_GNU_window_save:
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		take_leb(program, false);
		take_block(program, take_leb(program, false));
		return true;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		take_leb(program, false);
		__attribute__((fallthrough));
	case DW_CFA_restore_extended:
	case DW_CFA_same_value:
	case DW_CFA_GNU_args_size:
		take_leb(program, false);
		return true;
	default:
		if ((opcode & 0xc0) == DW_CFA_offset)
			take_leb(program, false);
		return opcode >= DW_CFA_offset;
	}
}

static bool run_instruction(struct fde *fde, struct frame_cursor *program, unsigned opcode)
{
	struct frame_row *row = &fde->row;

	switch (opcode) {
	case DW_CFA_def_cfa:
		row->base = take_leb(program, false);
		__attribute__((fallthrough));
	case DW_CFA_def_cfa_offset:
		row->offset = (int64_t)take_leb(program, false);
		return true;
	case DW_CFA_def_cfa_sf:
		row->base = take_leb(program, false);
		__attribute__((fallthrough));
	case DW_CFA_def_cfa_offset_sf:
		row->offset = (int64_t)(take_leb(program, true) * (uint64_t)fde->cie->data_factor);
		return true;
	case DW_CFA_def_cfa_register:
		row->base = take_leb(program, false);
		return true;
	case DW_CFA_def_cfa_expression:
		take_block(program, take_leb(program, false));
		row->base = CFA_BY_EXPRESSION;
		return true;
	case DW_CFA_undefined:
		fde->has_no_caller |= take_leb(program, false) == fde->cie->return_column;
		return true;
	case DW_CFA_remember_state:
		if (fde->depth == ARRAY_SIZE(fde->remembered))
			return false;
		fde->remembered[fde->depth++] = *row;
		return true;
	case DW_CFA_restore_state:
		if (!fde->depth--)
			return false;
		row->base = fde->remembered[fde->depth].base;
		row->offset = fde->remembered[fde->depth].offset;
		return true;
	default:
		return skip_instruction(program, opcode);
	}
}

/* Runs up to the next advance and stores its length. Returns false if the program is unreadable. */
static bool run_to_advance(struct fde *fde, struct frame_cursor *program, uint64_t *advance)
{
	*advance = 0;
	while (!*advance && program->at < program->end) {
		unsigned opcode = *program->at++;

		if ((opcode & 0xc0) == DW_CFA_advance_loc)
			*advance = opcode & 0x3f;
		else if (opcode >= DW_CFA_advance_loc1 && opcode <= DW_CFA_advance_loc4)
			*advance = take(program, (size_t)1 << (opcode - DW_CFA_advance_loc1));
		else if (opcode != DW_CFA_nop && !run_instruction(fde, program, opcode))
			return false;
	}
	*advance *= fde->cie->code_factor;
	return true;
}

bool fde_next_row(struct fde *fde, struct frame_row *row)
{
	uint64_t advance, left = fde->end - fde->row.start;

	if (!left || !run_to_advance(fde, &fde->initial, &advance) ||
	    !run_to_advance(fde, &fde->program, &advance))
		return false;
	*row = fde->row;
	row->end = fde->row.start += advance ? min(advance, left) : left;
	return true;
}

void landing_pads_open(struct landing_pads *pads, const struct image *image, const struct fde *fde)
{
	size_t size;
	const uint8_t *start = fde->table ? image_rest(image, fde->table, &size) : NULL;
	struct frame_cursor table;
	uint8_t encoding;

	*pads = (struct landing_pads){ .base = fde->start };
	if (!start)
		return;
	table = (struct frame_cursor){ start, start + size };
	encoding = (uint8_t)take(&table, 1);
	if (encoding != DW_EH_PE_omit)
		pads->base = take_pointer(&table, encoding, fde->table + 1);
	if (take(&table, 1) != DW_EH_PE_omit)
		take_leb(&table, false); /* where the types are */
	pads->encoding = (uint8_t)take(&table, 1);
	pads->sites = take_block(&table, take_leb(&table, false));
}

bool landing_pads_next(struct landing_pads *pads, uint64_t *pad)
{
	if (pads->sites.at == pads->sites.end)
		return false;
	take_encoded(&pads->sites, pads->encoding); /* the call's start and length */
	take_encoded(&pads->sites, pads->encoding);
	*pad = take_encoded(&pads->sites, pads->encoding);
	*pad += *pad ? pads->base : 0;
	take_leb(&pads->sites, false); /* its action */
	return true;
}
