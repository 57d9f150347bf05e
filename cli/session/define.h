/* What the command knows of a planner's functions, for the pipeline to define them with. */
#ifndef CLI_SESSION_DEFINE_H
#define CLI_SESSION_DEFINE_H

#include "trace/pipeline/catalog.h"

extern const struct catalog_ops define_ops;

#endif
