"""Threads that are mostly idle cannot each spend the budget of a busy one on reading values."""

from harness import Case, main

SECONDS = 16
SOURCE = """#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
__attribute__((noipa)) int serve(int ***p) { return ***p; }
static void *work(void *unused)
{
    int ***p = malloc(256);
    *p = malloc(256);
    **p = malloc(256);
    ***p = 7;
    for (;; usleep(10000))
        for (int i = 0; i < 100; i++)
            serve(p);
}
int main(int argc, char **argv)
{
    for (int i = 0; i < 8; i++)
        pthread_create(&(pthread_t){ 0 }, NULL, work, NULL);
    return sleep(atoi(argv[1]));
}
"""


class Ration(Case):
    def test_reads_settle_to_their_share(self):
        program = self.build("gcc", "-g", self.write("idle.c", SOURCE))
        self.latent("record", "-P", "serve", "-F", "serve", "--max-overhead", "5",
                    "--value", "serve=***p", program, SECONDS)
        groups = self.report("-f", "serve", "--by", "***p", "-r", f"{SECONDS - 2}s~")["groups"]
        calls = {group["value"]: group["calls"] for group in groups}
        print(f"in the last two seconds: {calls}")
        # One thread's reads take about 1% of its time, so a ration of 2.5% would allow them all.
        self.assertLess(calls["7"], calls.get("(not recorded)", 0))


main()
