#include "arch_site.h"

/* x0 holds the exception and x1 the return address. */
BEGIN edge_landing_pad
	.cfi_register x30, x1
	mov	x30, x1
	.cfi_restore x30
	b	edge_resume
END edge_landing_pad
