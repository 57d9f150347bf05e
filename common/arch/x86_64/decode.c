#include "common/arch/x86_64/decode.h"

#include "common/macros.h"

/*
 * What follows each opcode:
 *
 *	.  nothing     b  imm8       z  imm16/32     w  imm16   v  imm16/32/64   e  imm16, imm8
 *	m  ModRM       B  and imm8   Z  and imm16/32            o  an address
 *	f  as B for /0 and /1, else as m             F  likewise, as Z
 *	r  rel8        R  rel32      x  invalid
 *
 * and what is no opcode: p a prefix, X a REX prefix, V a VEX or EVEX prefix, 0 an escape.
 */
/* clang-format off */
static const char one_byte_forms[] =
	"mmmmbzxxmmmmbzx0" "mmmmbzxxmmmmbzxx" "mmmmbzpxmmmmbzpx" "mmmmbzpxmmmmbzpx"
	"XXXXXXXXXXXXXXXX" "................" "xxVmppppzZbB...." "rrrrrrrrrrrrrrrr"
	"BZxBmmmmmmmmmmmm" "..........x....." "oooo....bz......" "bbbbbbbbvvvvvvvv"
	"BBw.VVBZe.w..bx." "mmmmxxx.mmmmmmmm" "rrrrbbbbRRxr...." "p.pp..fF......mm";

static const char two_byte_forms[] =
	"mmmmx.....x.xm.B" "mmmmmmmmmmmmmmmm" "mmmmxxxxmmmmmmmm" "......x.0x0xxxxx"
	"mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmxxmmmm"
	"RRRRRRRRRRRRRRRR" "mmmmmmmmmmmmmmmm" "...mBmxx...mBmmm" "mmmmmmmmmmBmmmmm"
	"mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";
/* clang-format on */

_Static_assert(sizeof(one_byte_forms) == 257 && sizeof(two_byte_forms) == 257, "a form each");

#define LONGEST 15
#define PREFIX_OPERAND_SIZE 0x66
#define PREFIX_ADDRESS_SIZE 0x67
#define PREFIX_EVEX 0x62
#define PREFIX_VEX2 0xc5
#define PREFIX_XOP 0x8f
#define REX_W 0x08
#define REX_X 0x02
#define REX_B 0x01
#define ESCAPE_WITH_IMM8 0x3a
#define OPCODE_VZERO 0x77
#define OPCODE_XBEGIN 0xc7
#define MODRM_XBEGIN 0xf8

static uint8_t peek(const struct insn *insn)
{
	return insn->length < insn->size ? insn->code[insn->length] : 0;
}

static uint8_t next(struct insn *insn)
{
	uint8_t byte = peek(insn);

	insn->length++;
	return byte;
}

static char read_vex(struct insn *insn, uint8_t prefix)
{
	unsigned int map = prefix == PREFIX_VEX2 ? 1 : peek(insn) & 7;

	insn->high_index = prefix != PREFIX_VEX2 && !(peek(insn) >> 5 & REX_X);
	insn->high_base = prefix != PREFIX_VEX2 && !(peek(insn) >> 5 & REX_B);
	insn->length += prefix == PREFIX_VEX2 ? 1 : prefix == PREFIX_EVEX ? 3 : 2;

	uint8_t opcode = next(insn);

	if (map == 1 && opcode == OPCODE_VZERO)
		return '.';
	if (map == 3 || (map == 1 && two_byte_forms[opcode] == 'B'))
		return 'B';
	return map == 1 || map == 2 || map == 5 || map == 6 ? 'm' : 'x';
}

static char read_escape(struct insn *insn)
{
	uint8_t opcode = next(insn);

	if (two_byte_forms[opcode] != '0')
		return two_byte_forms[opcode];
	insn->length++;
	return opcode == ESCAPE_WITH_IMM8 ? 'B' : 'm';
}

/* Reads the prefixes and the opcode, and returns its form. */
static char read_opcode(struct insn *insn)
{
	for (;;) {
		uint8_t byte = next(insn);
		char form = one_byte_forms[byte];

		if (form == 'V')
			return read_vex(insn, byte);
		if (form == '0')
			return read_escape(insn);
		if (byte == PREFIX_XOP && (peek(insn) & 0x38))
			return 'x';
		if (byte == OPCODE_XBEGIN && peek(insn) == MODRM_XBEGIN) {
			insn->length++;
			return 'R';
		}
		if (form != 'p' && form != 'X')
			return form;
		insn->short_operand |= byte == PREFIX_OPERAND_SIZE;
		insn->short_address |= byte == PREFIX_ADDRESS_SIZE;
		insn->wide_operand = form == 'X' && (byte & REX_W);
		insn->high_index = form == 'X' && (byte & REX_X);
		insn->high_base = form == 'X' && (byte & REX_B);
	}
}

/* Reads ModRM, SIB and the displacement, and returns the register field. */
static unsigned int read_modrm(struct insn *insn)
{
	unsigned int modrm = next(insn), mode = modrm >> 6, base = modrm & 7;

	insn->has_modrm = true;
	if (mode == 0 && base == 5)
		insn->relative = insn->length;
	if (mode != 3 && base == 4)
		base = next(insn) & 7;
	if (mode == 2 || (mode == 0 && base == 5))
		insn->length += 4;
	else if (mode == 1)
		insn->length++;
	return modrm >> 3 & 7;
}

/* Reads up to the immediate, and returns its size. */
static size_t read_operands(struct insn *insn, char form)
{
	size_t full = insn->short_operand && !insn->wide_operand ? 2 : 4;

	switch (form) {
	case 'm':
	case 'B':
	case 'Z':
		read_modrm(insn);
		return form == 'Z' ? full : form == 'B';
	case 'f':
		return read_modrm(insn) < 2;
	case 'F':
		return read_modrm(insn) < 2 ? full : 0;
	case 'R':
		insn->relative = insn->length;
		return 4;
	case 'b':
	case 'r':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'z':
		return full;
	case 'v':
		return insn->wide_operand ? 8 : full;
	case 'o':
		return insn->short_address ? 4 : 8;
	default:
		return 0;
	}
}

bool x86_decode(struct insn *insn, const uint8_t *code, size_t size)
{
	*insn = (struct insn){ .code = code, .size = min(size, (size_t)LONGEST) };

	char form = read_opcode(insn);

	insn->operands = insn->length;

	size_t immediate = read_operands(insn, form);

	insn->length += immediate;
	return form != 'x' && insn->length <= insn->size;
}
