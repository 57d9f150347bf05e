#include "record/rseq.h"

#include <linux/rseq.h>

#include "arch_record.h"

/* glibc has these since 2.35. The size is 0 if it has registered nothing. */
extern const ptrdiff_t __rseq_offset __attribute__((weak));
extern const unsigned int __rseq_size __attribute__((weak));

ptrdiff_t rseq_cs_offset;
static __thread uint64_t unread;

static bool registered(void)
{
	return &__rseq_size && __rseq_size;
}

void rseq_prepare(void)
{
	if (registered())
		rseq_cs_offset = __rseq_offset + (ptrdiff_t)offsetof(struct rseq, rseq_cs);
	else
		rseq_cs_offset = (const char *)&unread - arch_thread_pointer();
}

bool rseq_works(void)
{
	const volatile struct rseq *area;

	if (!registered())
		return false;
	area = (const void *)(arch_thread_pointer() + __rseq_offset);
	return (int32_t)area->cpu_id >= 0;
}
