/* Promotion of indirect branches to direct ones. */
#ifndef PROMOTE_PROMOTE_H
#define PROMOTE_PROMOTE_H

/* Comes before module_start(), so that fork() takes promotion's lock after the patching lock. */
void promote_start(void);

#endif
