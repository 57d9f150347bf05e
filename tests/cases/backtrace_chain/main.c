/* Takes a backtrace() three calls down and finds every real caller in it, in
   order. Frames from other modules may lie between them. */
#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <string.h>

#include "check.h"

static int whole_chains;

KEEP void inner(void)
{
	static const char *const chain[] = { "inner", "middle", "outer", "main" };
	void *pc[32];
	int frames = backtrace(pc, 32), found = 0;
	for (int i = 0; i < frames && found < 4; i++) {
		Dl_info info;
		if (dladdr((char *)pc[i] - 1, &info) && info.dli_sname &&
		    !strcmp(info.dli_sname, chain[found]))
			found++;
	}
	whole_chains += found == 4;
}

KEEP void middle(void)
{
	inner();
	BARRIER();
}

KEEP void outer(void)
{
	middle();
	BARRIER();
}

int main(void)
{
	for (int i = 0; i < 10; i++)
		outer();
	printf("%d whole chains\n", whole_chains);
	return whole_chains != 10;
}
