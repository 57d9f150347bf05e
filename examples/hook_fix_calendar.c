/* A program with a bug, for hook_fix.c. It has sites, and knows nothing else of latent. */
#include <dlfcn.h>
#include <stdio.h>

/* Weak, so that the compiler assumes nothing about it where it is called. */
__attribute__((weak)) int days_in_month(int year, int month)
{
	if (month == 2)
		return year % 4 ? 28 : 29;
	return 30 + (month + month / 8) % 2;
}

static void show(void)
{
	printf("February 2096: %d days, February 2100: %d days\n", days_in_month(2096, 2),
	       days_in_month(2100, 2));
}

int main(int argc, char **argv)
{
	show();
	if (argc < 2 || !dlopen(argv[1], RTLD_NOW)) {
		fprintf(stderr, "%s\n", argc < 2 ? "usage: calendar FIX.so" : dlerror());
		return 1;
	}
	show();
	return 0;
}
