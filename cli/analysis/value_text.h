/* Values as they would be written in C. */
#ifndef CLI_ANALYSIS_VALUE_TEXT_H
#define CLI_ANALYSIS_VALUE_TEXT_H

#include "trace/read/trace.h"

/* As in C: 42, 1.5, 0x7f00, "a\n", 'c', RED, NULL. Allocated, and safe on a terminal. */
char *trace_value_text(const struct trace_value *value);
/* "a=1, b=2", or "1, 2" where there are no names. Allocated. */
char *trace_values_text(const struct trace_values *values);

#endif
