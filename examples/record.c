/* A program that keeps its own flight recorder, and saves it when a job fails. */
#include <latent/record.h>
#include <stdio.h>
#include <string.h>

__attribute__((noinline)) int run_job(int number)
{
	return number == 99999 ? -1 : 0;
}

int main(void)
{
	struct latent_record_opts opts = { .size = sizeof(opts), .ring_size = 1 << 20 };
	int error = latent_record_start(&opts);

	for (int job = 0; !error && job < 100000; job++) {
		if (run_job(job)) {
			latent_record_mark("the job failed");
			error = latent_record_snapshot("failure.latent");
		}
	}
	if (error) {
		fprintf(stderr, "cannot record: %s\n", strerror(-error));
		return 1;
	}
	puts("see: latent replay failure.latent");
	return latent_record_stop() != 0;
}
