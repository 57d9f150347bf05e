/* Unpatching the functions that the recorder has dropped to keep within its overhead budget. */
#ifndef RECORD_DROP_H
#define RECORD_DROP_H

#include "site/site.h"

/* Does so if there are new ones and nobody is patching. Safe at any instruction. */
void drop_poll(void);

/* For a new recording. Needs the patching lock. */
void drop_reset(void);

/* Stops recording at @site if it has to stay on. True if the caller is to turn it off. */
bool drop_site(struct site *site);

#endif
