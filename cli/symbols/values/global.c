/* The address of a global variable. */
#include <string.h>

#include "cli/symbols/image.h"
#include "cli/symbols/internal.h"
#include "cli/symbols/values/scope.h"

static bool is_got_entry(const Elf64_Rela *relocation, unsigned machine)
{
	return ELF64_R_TYPE(relocation->r_info) ==
	       (machine == EM_X86_64 ? R_X86_64_GLOB_DAT : R_AARCH64_GLOB_DAT);
}

/* A library's global may have been copied to the executable. The GOT has the one that is in use. */
static bool through_got(struct binary *binary, const char *name, struct value_place *place)
{
	const struct image *image = binary_image(binary);
	const Elf64_Shdr *section = image_section_of_type(image, SHT_DYNSYM);
	size_t count, symbol_count;
	const Elf64_Sym *symbols = image_contents(image, section, sizeof(*symbols), &symbol_count);
	const Elf64_Rela *relocations = image_relocations(image, DT_RELA, DT_RELASZ, &count);

	for (size_t i = 0; relocations && i < count; i++) {
		uint64_t number = ELF64_R_SYM(relocations[i].r_info);

		if (number >= symbol_count ||
		    !is_got_entry(&relocations[i], binary_machine(binary)) ||
		    strcmp(name, image_string(image, image_linked(image, section),
		                              symbols[number].st_name)) != 0)
			continue;
		*place = place_in(STEP_SITE, (int64_t)relocations[i].r_offset, 2);
		return true;
	}
	return false;
}

/* Whether the executable may have the only copy that is kept up. */
static bool may_be_copied(const struct image *image, const char *name)
{
	const Elf64_Sym *symbol = image_symbol(image, SHT_DYNSYM, name);
	const Elf64_Dyn *flags = image_dynamic_entry(image, DT_FLAGS);

	return symbol && ELF64_ST_VISIBILITY(symbol->st_other) == STV_DEFAULT &&
	       !image_segment(image, PT_INTERP) && !(flags && flags->d_un.d_val & DF_SYMBOLIC);
}

/* A global goes before statics, of which there must be only one. */
static enum lookup find_symbol(struct binary *binary, const char *name, GElf_Sym *found)
{
	const Elf64_Sym *exported = image_symbol(binary_image(binary), SHT_DYNSYM, name);
	Dwfl_Module *module = binary_module(binary);
	unsigned statics = 0;

	if (exported) {
		*found = *exported;
		return LOOKUP_FOUND;
	}
	for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		const char *own =
			dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);

		if (!own || strcmp(own, name) != 0)
			continue;
		*found = symbol;
		if (ELF64_ST_BIND(symbol.st_info) != STB_LOCAL)
			return LOOKUP_FOUND;
		statics++;
	}
	return statics > 1 ? LOOKUP_AMBIGUOUS : statics ? LOOKUP_FOUND : LOOKUP_NONE;
}

enum lookup global_from_symbol(struct binary *binary, const char *name, struct value_place *place,
                               uint64_t *size)
{
	GElf_Sym symbol = { 0 };
	enum lookup outcome = find_symbol(binary, name, &symbol);

	if (outcome != LOOKUP_FOUND)
		return outcome;
	if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT)
		return ELF64_ST_TYPE(symbol.st_info) == STT_TLS ? LOOKUP_THREAD_LOCAL : LOOKUP_NONE;
	*size = symbol.st_size;
	if (through_got(binary, name, place))
		return LOOKUP_FOUND;
	if (symbol.st_shndx == SHN_UNDEF || may_be_copied(binary_image(binary), name))
		return LOOKUP_NO_PLACE;
	*place = place_in(STEP_SITE, (int64_t)symbol.st_value, 1);
	return LOOKUP_FOUND;
}

static bool find_definition(Dwarf_Die *around, Dwarf_Die *entry, unsigned depth)
{
	Dwarf_Die declaration;

	for_each_child(child, around) {
		if (dwarf_tag(&child) == DW_TAG_namespace && depth < ENTRY_MAX_DEPTH &&
		    find_definition(&child, entry, depth + 1))
			return true;
		if (dwarf_tag(&child) != DW_TAG_variable ||
		    !entry_link(&child, DW_AT_specification, &declaration) ||
		    declaration.addr != entry->addr)
			continue;
		*entry = child;
		return true;
	}
	return false;
}

/* A variable that is declared in a class or a namespace may be defined outside it. */
static Dwarf_Die definition_of(Dwarf_Die *entry)
{
	Dwarf_Die unit, definition = *entry;

	if (dwarf_hasattr(entry, DW_AT_declaration) && dwarf_diecu(entry, &unit, NULL, NULL))
		find_definition(&unit, &definition, 0);
	return definition;
}

static enum lookup from_location(Dwarf_Attribute *attribute, struct value_place *place)
{
	Dwarf_Attribute indexed;
	Dwarf_Op *operations;
	Dwarf_Addr address;
	size_t count;

	if (dwarf_getlocation(attribute, &operations, &count) || !count)
		return LOOKUP_NO_PLACE;
	if (operations[count - 1].atom == DW_OP_form_tls_address ||
	    operations[count - 1].atom == DW_OP_GNU_push_tls_address)
		return LOOKUP_THREAD_LOCAL;
	address = operations->number;
	if (count > 1 || (operations->atom != DW_OP_addr &&
	                  (dwarf_getlocation_attr(attribute, operations, &indexed) ||
	                   dwarf_formaddr(&indexed, &address))))
		return LOOKUP_NO_PLACE;
	*place = place_in(STEP_SITE, (int64_t)address, 1);
	/* What the linker discarded is said to be at 0 or -1. */
	return (int64_t)address > 0 ? LOOKUP_FOUND : LOOKUP_NO_PLACE;
}

enum lookup global_from_entry(struct binary *binary, Dwarf_Die *entry, struct value_place *place)
{
	Dwarf_Die definition = definition_of(entry);
	Dwarf_Attribute attribute;
	enum lookup outcome;
	uint64_t number;

	if (!dwarf_formudata(dwarf_attr_integrate(&definition, DW_AT_const_value, &attribute),
	                     &number)) {
		*place = place_in(STEP_CONSTANT, (int64_t)number, 0);
		return LOOKUP_FOUND;
	}
	if (entry_flag(&definition, DW_AT_external)) {
		const char *symbol = dwarf_formstring(
			dwarf_attr_integrate(&definition, DW_AT_linkage_name, &attribute));

		outcome = global_from_symbol(binary, symbol ?: entry_name(entry), place, &number);
		if (outcome != LOOKUP_NONE && outcome != LOOKUP_AMBIGUOUS)
			return outcome;
	}
	if (!dwarf_attr(&definition, DW_AT_location, &attribute))
		return LOOKUP_NO_PLACE;
	return from_location(&attribute, place);
}
