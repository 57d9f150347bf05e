/* Like an allocator that tags each block with its owner, a function names its
   caller with __builtin_return_address. */
#define _GNU_SOURCE /* which has no effect if `latent cc` has included a header of libc */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "check.h"

KEEP const char *owner(void)
{
	Dl_info info;
	return dladdr((char *)__builtin_return_address(0) - 1, &info) && info.dli_sname
	               ? info.dli_sname
	               : "?";
}

KEEP int parser(void)
{
	return !strcmp(owner(), "parser");
}

KEEP int printer(void)
{
	return !strcmp(owner(), "printer");
}

int main(void)
{
	int right = 0;
	for (int i = 0; i < 10; i++)
		right += parser() + printer();
	printf("%d owners right\n", right);
	return right != 20;
}
