/* The operands in a USDT note: [-]SIZE[f]@OPERAND, where the operand is in AT&T's syntax. */
#include <ctype.h>
#include <string.h>

#include "cli/symbols/entries/probes.h"
#include "cli/symbols/image.h"

#define RIP 16
#define SYMBOL_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$"

/* By DWARF's number. */
static const char *const registers[][4] = {
	{ "rax", "eax", "ax", "al" },
	{ "rdx", "edx", "dx", "dl" },
	{ "rcx", "ecx", "cx", "cl" },
	{ "rbx", "ebx", "bx", "bl" },
	{ "rsi", "esi", "si", "sil" },
	{ "rdi", "edi", "di", "dil" },
	{ "rbp", "ebp", "bp", "bpl" },
	{ "rsp", "esp", "sp", "spl" },
	{ "r8", "r8d", "r8w", "r8b" },
	{ "r9", "r9d", "r9w", "r9b" },
	{ "r10", "r10d", "r10w", "r10b" },
	{ "r11", "r11d", "r11w", "r11b" },
	{ "r12", "r12d", "r12w", "r12b" },
	{ "r13", "r13d", "r13w", "r13b" },
	{ "r14", "r14d", "r14w", "r14b" },
	{ "r15", "r15d", "r15w", "r15b" },
	{ "rip", "", "", "" },
};

struct operand_parser {
	const char *at;
	const struct image *image;
	struct probe_argument argument;
	bool has_symbol;
};

static bool take(struct operand_parser *parser, char character)
{
	bool found = *parser->at == character;

	parser->at += found;
	return found;
}

/* Takes a register by one of its first @widths names. */
static bool take_register(struct operand_parser *parser, size_t widths, uint8_t *number)
{
	size_t length = take(parser, '%') ? strspn(parser->at, SYMBOL_CHARACTERS) : 0;

	for (size_t i = 0; length && i < ARRAY_SIZE(registers) * widths; i++) {
		const char *name = registers[i / widths][i % widths];

		if (strlen(name) == length && !memcmp(name, parser->at, length)) {
			parser->at += length;
			*number = (uint8_t)(i / widths);
			return true;
		}
	}
	return false;
}

/* Files have a static variable of the same name each, and nothing says which is meant. */
static const Elf64_Sym *only_symbol(const struct image *image, const char *name, size_t length)
{
	const Elf64_Shdr *table = image_section_of_type(image, SHT_SYMTAB)
	                                  ?: image_section_of_type(image, SHT_DYNSYM);
	const Elf64_Sym *found = NULL;
	size_t count;
	const Elf64_Sym *symbols = image_contents(image, table, sizeof(*symbols), &count);

	for (size_t i = 0; i < count; i++) {
		const char *other =
			image_string(image, image_linked(image, table), symbols[i].st_name);

		if (symbols[i].st_shndx == SHN_UNDEF || strncmp(other, name, length) != 0 ||
		    other[length])
			continue;
		if (found)
			return NULL;
		found = &symbols[i];
	}
	return found;
}

static bool take_term(struct operand_parser *parser, uint64_t *value)
{
	size_t length = strspn(parser->at, SYMBOL_CHARACTERS);
	const Elf64_Sym *symbol;
	char *end;

	if (isdigit((unsigned char)*parser->at)) {
		*value = strtoull(parser->at, &end, 0);
		parser->at = end;
		return true;
	}
	symbol = length && !parser->has_symbol ? only_symbol(parser->image, parser->at, length)
	                                       : NULL;
	parser->has_symbol = true;
	parser->at += length;
	*value = symbol ? symbol->st_value : 0;
	return symbol;
}

/* Numbers, and at most one symbol. */
static bool take_sum(struct operand_parser *parser)
{
	uint64_t sum = 0, term;

	do {
		bool minus = take(parser, '-');

		if ((minus && !isdigit((unsigned char)*parser->at)) || !take_term(parser, &term))
			return false;
		sum += minus ? -term : term;
	} while (take(parser, '+') || *parser->at == '-');
	parser->argument.offset = (int64_t)sum;
	return true;
}

/* (BASE,INDEX,SCALE), any of which may be missing. */
static bool take_registers(struct operand_parser *parser)
{
	static const char scales[] = "1248";
	struct probe_argument *argument = &parser->argument;

	if (!take(parser, '('))
		return true;
	if (*parser->at != ',' && !take_register(parser, 1, &argument->base))
		return false;
	if (take(parser, ',') && !take_register(parser, 1, &argument->index))
		return false;
	if (take(parser, ','))
		while (!take(parser, scales[argument->shift]))
			if (!scales[++argument->shift])
				return false;
	return take(parser, ')') && argument->index != RIP;
}

static bool take_operand(struct operand_parser *parser)
{
	struct probe_argument *argument = &parser->argument;
	bool is_fixed = parser->image->header->e_type == ET_EXEC;

	if (*parser->at == '%')
		return take_register(parser, ARRAY_SIZE(*registers), &argument->base) &&
		       argument->base != RIP;
	argument->indirect = !take(parser, '$');
	if ((*parser->at != '(' && !take_sum(parser)) || !take_registers(parser))
		return false;
	if (argument->base != RIP)
		return !parser->has_symbol || is_fixed;
	argument->base = PROBE_MODULE;
	return parser->has_symbol;
}

static bool take_type(struct operand_parser *parser)
{
	struct probe_argument *argument = &parser->argument;

	argument->kind = take(parser, '-') ? LATENT_KIND_SIGNED : LATENT_KIND_UNSIGNED;
	while (!take(parser, (char)('0' + argument->size)))
		if (!(argument->size /= 2))
			return false;
	if (argument->size == sizeof(double) && take(parser, 'f'))
		argument->kind = LATENT_KIND_FLOAT;
	return take(parser, '@');
}

struct probe_argument probe_argument_parse(const char *text, const struct image *image)
{
	const struct probe_argument opaque = { .base = PROBE_NONE,
		                               .index = PROBE_NONE,
		                               .size = sizeof(uint64_t),
		                               .kind = LATENT_KIND_OPAQUE };
	struct operand_parser parser = { text, image, opaque, false };

	return take_type(&parser) && take_operand(&parser) && !*parser.at ? parser.argument
	                                                                  : opaque;
}
