#include "arch_site.h"
#include "site/site.h"

BEGIN_ROUTINE site_resume
	SITE_RESUME
END site_resume
