/*
 * Follows the arguments' registers through the first instructions of a function, into its frame.
 * Unoptimised code begins by storing them, and DWARF knows only where they go.
 */
#include <Zydis/Zydis.h>

#include "cli/symbols/convention.h"
#include "common/macros.h"

#define MOST_STORES 64
#define GENERAL 16
#define VECTORS 8

/* The low @size bytes are those that the register with DWARF's @number had at entry. */
struct origin {
	uint8_t number, size;
};

struct store {
	int64_t offset;
	unsigned size;
	struct origin origin;
};

struct store_walk {
	ZydisRegister base;
	struct origin registers[GENERAL + VECTORS]; /* in the order of their encodings */
	struct store stores[MOST_STORES];
	size_t count;
};

static const uint8_t dwarf_numbers[GENERAL] = {
	0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15
};

/* NULL for a register that is not followed. */
static struct origin *origin_in(struct store_walk *walk, ZydisRegister name)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

	if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15)
		return &walk->registers[whole - ZYDIS_REGISTER_RAX];
	if (whole >= ZYDIS_REGISTER_ZMM0 && whole < ZYDIS_REGISTER_ZMM0 + VECTORS)
		return &walk->registers[GENERAL + whole - ZYDIS_REGISTER_ZMM0];
	return NULL;
}

static bool is_high_byte(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operand->reg.value >= ZYDIS_REGISTER_AH && operand->reg.value <= ZYDIS_REGISTER_BH;
}

static bool is_slot(const struct store_walk *walk, const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == walk->base &&
	       !operand->mem.index && operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT;
}

static bool overlaps(const struct store *store, int64_t offset, uint64_t size)
{
	return store->offset < offset + (int64_t)size && offset < store->offset + store->size;
}

static struct origin read_operand(struct store_walk *walk, const ZydisDecodedOperand *operand)
{
	struct origin origin = { 0 };

	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && !is_high_byte(operand) &&
	    origin_in(walk, operand->reg.value))
		origin = *origin_in(walk, operand->reg.value);
	for (size_t i = 0; is_slot(walk, operand) && i < walk->count; i++)
		if (overlaps(&walk->stores[i], operand->mem.disp.value, operand->size / 8U))
			origin = walk->stores[i].offset == operand->mem.disp.value
			                 ? walk->stores[i].origin
			                 : (struct origin){ 0 };
	origin.size = (uint8_t)min((unsigned)origin.size, operand->size / 8U);
	return origin;
}

/* False if there is no telling what it has changed. */
static bool write_operand(struct store_walk *walk, const ZydisDecodedOperand *operand,
                          struct origin origin)
{
	origin.size =
		is_high_byte(operand) ? 0 : (uint8_t)min((unsigned)origin.size, operand->size / 8U);
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		if (origin_in(walk, operand->reg.value))
			*origin_in(walk, operand->reg.value) = origin;
		/* The frame is still being built. */
		if (operand->reg.value == walk->base)
			walk->count = 0;
		return true;
	}
	if (!is_slot(walk, operand) || walk->count == MOST_STORES)
		return !walk->count;
	walk->stores[walk->count++] =
		(struct store){ operand->mem.disp.value, operand->size / 8U, origin };
	return true;
}

/* What the first operand is given. A bool is masked on its way, and arrives as 0 or 1. */
static struct origin copied(struct store_walk *walk, const ZydisDecodedInstruction *decoded,
                            const ZydisDecodedOperand *operands, bool is_bool)
{
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSS:
	case ZYDIS_MNEMONIC_MOVSD:
		return read_operand(walk, &operands[1]);
	case ZYDIS_MNEMONIC_AND:
		if (is_bool && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
		    operands[1].imm.value.u == 1)
			return read_operand(walk, &operands[0]);
		__attribute__((fallthrough));
	default:
		return (struct origin){ 0 };
	}
}

static bool step(struct store_walk *walk, const ZydisDecodedInstruction *decoded,
                 const ZydisDecodedOperand *operands, bool is_bool)
{
	struct origin origin = copied(walk, decoded, operands, is_bool);

	if (decoded->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE)
		return false;
	for (size_t i = 0; i < decoded->operand_count; i++)
		if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    !write_operand(walk, &operands[i], i ? (struct origin){ 0 } : origin))
			return false;
	return true;
}

static void start(struct store_walk *walk, unsigned base)
{
	const struct convention *convention = &convention_x86_64;

	for (unsigned i = 0; i < ARRAY_SIZE(walk->registers); i++) {
		unsigned number =
			i < GENERAL ? dwarf_numbers[i] : convention->first_vector + i - GENERAL;

		if (convention->turn(number))
			walk->registers[i] = (struct origin){ (uint8_t)number, sizeof(uint64_t) };
		if (i < GENERAL && number == base)
			walk->base = (ZydisRegister)(ZYDIS_REGISTER_RAX + i);
	}
}

/* Only the first store to each byte can be of what was passed. */
static struct value_place gather(const struct store_walk *walk, const struct home *home)
{
	const unsigned first_vector = convention_x86_64.first_vector;
	struct value_place place = { 0 };

	for (const struct store *store = walk->stores; store < walk->stores + walk->count;
	     store++) {
		bool vector = store->origin.number >= first_vector;
		bool counts = store->origin.size == store->size && store->offset >= home->offset &&
		              (uint64_t)(store->offset - home->offset) + store->size <= home->size;

		for (const struct store *earlier = walk->stores; earlier < store; earlier++)
			counts &= !overlaps(earlier, store->offset, store->size);
		if (counts && place.count < PLACE_MAX_PARTS)
			place.parts[place.count++] = (struct value_part){
				vector ? STEP_VECTOR : STEP_GENERAL,
				store->origin.number - (vector ? first_vector : 0),
				(uint32_t)(store->offset - home->offset), store->size
			};
	}
	return place;
}

struct value_place stored_on_x86_64(const uint8_t *code, size_t size, const struct home *home)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	struct store_walk walk = { 0 };
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	start(&walk, home->base);
	for (size_t at = 0; walk.base; at += decoded.length)
		if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code + at, size - at, &decoded,
		                                         operands)) ||
		    !step(&walk, &decoded, operands, home->is_bool))
			break;
	return gather(&walk, home);
}
