/* What a recording lacks, told both to the user and to the trace. */
#ifndef CLI_SESSION_SUMMARY_H
#define CLI_SESSION_SUMMARY_H

#include "cli/session/recording.h"

/* The first line of the text goes into the trace; further ones advise the user. */
void summary_lack(struct recording *recording, const char *format, ...) PRINTF_LIKE(2, 3);

void summarise(struct recording *recording);

/* For --verbose, once the file is closed. */
void summarise_sizes(const struct recording *recording);

#endif
