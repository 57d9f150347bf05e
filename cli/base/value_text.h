/* Values as they would be written in C. */
#ifndef CLI_BASE_VALUE_TEXT_H
#define CLI_BASE_VALUE_TEXT_H

#include "trace/read/trace.h"

/* As in C: 42, 1.5, 0x7f00, "a\n", 'c', RED, NULL. Allocated, and safe on a terminal. */
char *trace_value_text(const struct trace_value *value);
/* "a=1, p={x=2, y=3}", or "1, {x=2, y=3}" without names, as for a result. Allocated. */
char *trace_values_text(const struct trace_values *values);
/* The same for those of a call's @arguments that were not known at its entry. */
char *trace_exit_values_text(const struct trace_values *arguments);

/* As trace_value_text(), but a string has no quotes, and no escapes but for null bytes. */
char *trace_value_plain(const struct trace_value *value);

/* What tables call it: its name, or else "arg1", "return" or "return.x". Allocated. */
char *trace_value_key(const struct trace_value *value, bool result);

#endif
