/* A module's file, for what the loader does not map: section headers and symbol tables. */
#ifndef MODULE_FILE_H
#define MODULE_FILE_H

#include "module/module.h"

struct module_file {
	const uint8_t *data;
	size_t size;
	const ElfW(Shdr) * sections;
	size_t section_count;
	const ElfW(Shdr) * names; /* of the sections; may be NULL */
};

/* Maps it read-only and keeps no descriptor. -ESTALE: the file is no longer the one loaded. */
int module_file_open(const struct module *module, struct module_file *file);
void module_file_close(struct module_file *file);

/* The first section called @name after @after, which may be NULL; or NULL. */
const ElfW(Shdr) * module_file_section(const struct module_file *file, const char *name,
                                       const ElfW(Shdr) * after);

/* The section's sh_size bytes, or NULL if they are not all in the file. */
const void *module_file_contents(const struct module_file *file, const ElfW(Shdr) * section);

#endif
