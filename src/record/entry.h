/* Recording functions without sites, whose entries the command moves. All under the patching lock.
 */
#ifndef RECORD_ENTRY_H
#define RECORD_ENTRY_H

#include "record/question.h"

/* What a struct questions has for its @first once the last answer is in. */
#define NO_MORE_ENTRIES SIZE_MAX

/* As for each kind of request. */
bool ask_entries(struct questions *questions, struct module *module,
                 struct session_request *request);
void apply_entries(struct questions *questions, struct module *module,
                   const struct session_request *request);

/* Takes the recorder off the entries that @added makes unsafe. A commit has to follow. */
void entries_mind_module(const struct module *added);

/* Lists the jumps that @table still lacks, for the command to write. Returns their number. */
uint32_t entries_list_patches(const struct site_table *table, struct session_request *request);

#endif
