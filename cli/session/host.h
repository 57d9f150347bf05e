/* Whether a program that is started from here could be traced, whatever it is. */
#ifndef CLI_SESSION_HOST_H
#define CLI_SESSION_HOST_H

#include "cli/toolchain/diagnosis.h"

void diagnose_host(struct diagnosis *diagnosis);

#endif
