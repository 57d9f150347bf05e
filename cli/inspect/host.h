/* Whether a program that is started from here could be traced, whatever it is. */
#ifndef CLI_INSPECT_HOST_H
#define CLI_INSPECT_HOST_H

#include "cli/inspect/diagnosis.h"

void diagnose_host(struct diagnosis *diagnosis);

#endif
