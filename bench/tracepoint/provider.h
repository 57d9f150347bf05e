/* The tracepoint as LTTng-UST defines it. Its headers include this file several times. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "provider.h"

#if !defined(PROVIDER_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define PROVIDER_H

#include <lttng/tracepoint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(bench, pair, LTTNG_UST_TP_ARGS(long, first, long, second),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(long, first, first)
		lttng_ust_field_integer(long, second, second)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
