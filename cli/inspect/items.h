/* The keys, calls and tracepoints of a file. */
#ifndef CLI_INSPECT_ITEMS_H
#define CLI_INSPECT_ITEMS_H

#include "cli/inspect/inventory.h"

/* Each row's address is that of its struct latent_item, whose `object` leads to the live state. */
void items_add(inventory *items, struct binary *binary);

#endif
