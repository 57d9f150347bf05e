/*
 * Redirects a function while another thread is calling it, and takes that back.
 *
 *	gcc -O2 -pthread text.c -llatent -o text && ./text
 */
#include <latent/text.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* Returns 1. It starts with one NOP as long as a jump, for a jump to take the place of. */
int answer(void);
#ifdef __aarch64__
static const unsigned char nop[] = { 0x1f, 0x20, 0x03, 0xd5 };
__asm__(".pushsection .text\n"
        "answer:\n"
        "	nop\n"
        "	mov w0, #1\n"
        "	ret\n"
        ".popsection");
#else
static const unsigned char nop[] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 };
__asm__(".pushsection .text\n"
        "answer:\n"
        "	.byte 0x0f, 0x1f, 0x44, 0x00, 0x00\n"
        "	mov $1, %eax\n"
        "	ret\n"
        ".popsection");
#endif

static int better_answer(void)
{
	return 42;
}

static void *wait_for_better(void *unused)
{
	while (answer() != 42)
		;
	return unused;
}

static void check(int error)
{
	if (error) {
		fprintf(stderr, "cannot patch: %s\n", latent_text_strerror(error));
		exit(1);
	}
}

int main(void)
{
	struct latent_text_batch *batch;
	pthread_t thread;

	if (pthread_create(&thread, NULL, wait_for_better, NULL))
		return 1;

	check(latent_text_create(0, &batch));
	latent_text_queue_jump(batch, (void *)answer, nop, (void *)better_answer);
	check(latent_text_commit(batch));
	pthread_join(thread, NULL);
	printf("patched: %d\n", answer());

	latent_text_reverse(batch);
	check(latent_text_commit(batch));
	printf("restored: %d\n", answer());
	latent_text_destroy(batch);
	return 0;
}
