/* Answers each line on standard input with the state of two keys, as two digits. */
#include <latent/latent.h>
#include <sys/prctl.h>

#include "check.h"

LATENT_DEFINE_KEY(debug_net, false);
LATENT_DEFINE_KEY(debug_disk, true);
LATENT_DEFINE_TRACEPOINT(keys, asked, (int, state));

KEEP int state(void)
{
	return (latent_unlikely(debug_net) ? 10 : 0) + (latent_likely(debug_disk) ? 1 : 0);
}

int main(void)
{
	char line[16];

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	do {
		int now = state();

		latent_trace(keys, asked, now);
		CHECK(printf("%d\n", now) > 0 && !fflush(stdout));
	} while (fgets(line, sizeof(line), stdin));
	return 0;
}
