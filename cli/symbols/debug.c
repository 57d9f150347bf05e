/* Hands a binary to libdwfl, which finds its symbols and DWARF wherever they are kept. */
#include "cli/symbols/internal.h"

#include <unistd.h>

#include "cli/base/message.h"
#include "cli/symbols/truncation.h"

static int give_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                     char **path, Elf **elf)
{
	const struct binary *binary = *data;

	(void)module, (void)base;
	*path = realpath(name, NULL) ?: xstrdup(name);
	*elf = elf_begin(-1, ELF_C_READ, binary->image.elf);
	return -1;
}

/*
 * The standard search also guesses names, which only a build id can confirm, and asks the servers
 * in DEBUGINFOD_URLS. Neither is of use for a file that was just built without -g.
 */
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                           const char *path, const char *link, GElf_Word crc, char **found)
{
	struct binary *binary = *data;
	const uint8_t *id;
	bool was_split = link || (binary_build_id(binary, &id) &&
	                          !image_section_of_type(&binary->image, SHT_SYMTAB));
	int fd = (was_split ? dwfl_standard_find_debuginfo : dwfl_build_id_find_debuginfo)(
		module, data, name, base, path, link, crc, found);

	if (fd >= 0 && !may_stay_open(fd)) {
		close(fd);
		return -1;
	}
	survive_truncation();
	return fd;
}

Dwfl_Module *binary_module(struct binary *binary)
{
	static char *folders;
	static const Dwfl_Callbacks callbacks = { .find_elf = give_file,
		                                  .find_debuginfo = find_debug_file,
		                                  .debuginfo_path = &folders };
	const char *root = getenv("LATENT_DEBUG_DIR");
	unsigned type = binary->image.header->e_type;
	void **data;

	if (binary->dwfl || (type != ET_EXEC && type != ET_DYN))
		return binary->module;
	if (!folders && root && *root)
		folders = xasprintf(":.debug:%s", realpath(root, NULL) ?: root);
	binary->dwfl = dwfl_begin(&callbacks);
	binary->module = dwfl_report_module(binary->dwfl, binary->path, 0, 1);
	if (!binary->module)
		die("out of memory");
	dwfl_module_info(binary->module, &data, NULL, NULL, NULL, NULL, NULL, NULL);
	*data = binary;
	return binary->module;
}
