#include "site/site.h"

const struct site_source site_nops = { .size = ARCH_SITE_SIZE,
	                               .stub_size = ARCH_STUB_SIZE,
	                               .write_stub = arch_site_stub };
